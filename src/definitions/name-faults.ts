import { groupBy } from '../platform/collections.ts';
import type { Fault } from '../platform/errors.ts';
import { MAX_BYTES, splitName } from '../sql/naming.ts';
import { isPrivateSchema } from '../sql/restrictions.ts';
import type { GraphNode } from './nodes.ts';
import { isReservedColumn } from './service-columns.ts';

const OWN_SCHEMAS = ['bronze', 'silver', 'gold', 'audit'];

export function isOwnSchema(schema: string): boolean {
  return OWN_SCHEMAS.includes(schema) || isPrivateSchema(schema);
}

/** The names that nodes ask for and cannot have. */
export function nameFaults(nodes: GraphNode[]): Fault[] {
  const byAlias = groupBy(nodes, ({ spec }) => spec.alias ?? '');
  return nodes.flatMap((node) => {
    const { path, spec, checks, rules } = node;
    const faults: Fault[] = [];
    const refuse = (place: string, message: string): number => faults.push({ path: `${path}.${place}`, message });
    if (spec.alias) {
      const { schema, name } = splitName(spec.alias);
      const [first] = byAlias.get(spec.alias)!;
      if (first !== node) refuse('alias', `${first!.id} has this alias too.`);
      if (isOwnSchema(schema)) refuse('alias', `The schema ${schema} is Cupel's own. Choose another.`);
      if ([schema, name].some((part) => Buffer.byteLength(part) > MAX_BYTES))
        refuse('alias', `A name in Postgres has at most ${MAX_BYTES} bytes.`);
    }
    for (const { name } of checks)
      if (rules.some((rule) => rule.name === name)) refuse(`checks.${name}`, 'A rule has this name. Choose another.');
    for (const column of node.layer === 'silver' ? Object.keys(spec.columns ?? {}) : [])
      if (isReservedColumn(column))
        refuse(`columns.${column}`, 'Cupel uses this name itself. Choose another, and give the header as `from`.');
    return faults;
  });
}
