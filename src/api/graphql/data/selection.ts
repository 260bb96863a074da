import {
  type FieldNode,
  getArgumentValues,
  getNamedType,
  type GraphQLObjectType,
  type GraphQLResolveInfo,
} from 'graphql';
import { collectSubfields } from 'graphql/execution/collectFields.js';

/** A field that a query asks for, after its fragments, @skip and @include have been worked out. */
export class Selection {
  readonly #info: GraphQLResolveInfo;
  readonly #nodes: readonly FieldNode[];
  /** The type that has the field. */
  readonly owner: GraphQLObjectType;
  readonly name: string;

  constructor(info: GraphQLResolveInfo, owner = info.parentType, nodes = info.fieldNodes) {
    this.#info = info;
    this.#nodes = nodes;
    this.owner = owner;
    this.name = nodes[0]!.name.value;
  }

  arguments<Arguments>(): Arguments {
    const field = this.owner.getFields()[this.name]!;
    return getArgumentValues(field, this.#nodes[0]!, this.#info.variableValues) as Arguments;
  }

  /** By the names they have in the answer. */
  children(): [string, Selection][] {
    const { schema, fragments, variableValues } = this.#info;
    const type = getNamedType(this.owner.getFields()[this.name]!.type) as GraphQLObjectType;
    const fields = collectSubfields(schema, fragments, variableValues, type, this.#nodes);
    return Array.from(fields, ([alias, nodes]) => [alias, new Selection(this.#info, type, nodes)]);
  }
}
