import type { Fault } from '../platform/errors.ts';
import { positionOf } from '../sql/analyze.ts';
import { looseForm } from '../sql/naming.ts';
import { headersOf } from './declarations.ts';
import type { Definitions } from './definitions.ts';
import { type GraphNode, isView, type ModelNode, neighboursOf, type TableNode } from './nodes.ts';

/** What a node cannot have, because it is on an engine or reads a table that is. */
export function engineFaults(
  node: GraphNode,
  nodes: Map<string, GraphNode>,
  { engine: engines }: Definitions,
): Fault[] {
  const { engine, spec, path } = node;
  const faults: Fault[] = [];
  const refuse = (place: string, message: string): number => faults.push({ path: `${path}${place}`, message });
  const others = neighboursOf(node).flatMap((id) => nodes.get(id) ?? []);
  const away = others.find((other) => other.engine && other.engine.name !== engine?.name);
  if (!engine) {
    if (away && isView(node))
      refuse(
        '.materialize',
        `A view in Postgres cannot read ${away.id}, which is on an engine. Use materialize: table.`,
      );
    return faults;
  }

  if (away) refuse('', `${away.id} is on another engine. Read it through a model in Postgres.`);
  const local = others.find((other) => !other.engine);
  if (local && !engines.get(engine.name)!.spec.postgres_catalog)
    refuse('', `To read ${local.id}, which is in Postgres, the engine ${engine.name} needs a postgres_catalog.`);
  if (isView(node)) refuse('.materialize', 'A model on an engine is a table. Remove this.');
  if (spec.indexes) refuse('.indexes', 'A table on an engine has no indexes. Remove this.');
  for (const setting of ['alias', 'checks', 'omit'])
    if (setting in spec)
      refuse(`.${setting}`, 'Only Postgres takes this. Give it to a model there that reads this table.');
  if (spec.history)
    refuse('.history', 'Only Postgres keeps histories. Give one to a model there that reads this table.');
  if (node.layer === 'silver') return [...faults, ...tableFaults(node)];
  for (const mention of node.query.relations.filter(({ parts }) => parts.length > 2)) {
    const message = engine.whyBarred(mention.parts) ?? whyDropped(node, mention.parts, nodes);
    if (message) faults.push({ path: `${path}.sql`, message, ...positionOf(node.query, mention) });
  }
  return faults;
}

/** A source's table still has the columns that are dropped from it. */
function whyDropped({ query }: ModelNode, table: string[], nodes: Map<string, GraphNode>): string | undefined {
  const names = new Set(query.columns.map(({ parts: [name] }) => (name === '*' ? name : looseForm(name!))));
  for (const node of nodes.values()) {
    if (node.layer !== 'silver' || node.stream.origin?.table.join('.') !== table.join('.')) continue;
    const header = Object.values(headersOf(node, true))
      .flat()
      .find((one) => names.has('*') || names.has(looseForm(one)));
    if (header) return `It could publish ${header}, which ${node.id} drops. Select the other columns by name.`;
  }
  return undefined;
}

function tableFaults({ path, spec, key, stream }: TableNode): Fault[] {
  const { engine, table, cursor } = stream.origin!;
  const place = `sources.${stream.source}.streams.${stream.name}`;
  const formatted = Object.entries(spec.columns ?? {}).find(([, { format }]) => format)?.[0];
  const found: [path: string, message: string | false | undefined][] = [
    [`${place}.table`, engine.whyBarred(table)],
    [`${place}.cursor`, stream.mode === 'replace' && cursor && 'A cursor needs mode append or merge.'],
    [
      `${path}.key`,
      stream.mode === 'merge' &&
        key.length === 0 &&
        `The stream ${spec.from} has mode merge, so its table needs a key.`,
    ],
    [
      `${place}.cursor`,
      stream.mode === 'append' &&
        !cursor &&
        key.length === 0 &&
        'Nothing tells which rows are new. Give the stream a cursor or its table a key, or use mode replace.',
    ],
    [`${path}.columns.${formatted}.format`, formatted && 'An engine takes no format. Parse the cell with `using`.'],
    [`${path}.monitors`, spec.monitors && 'Monitors watch only tables in Postgres. Use rules and gates.'],
  ];
  return found.flatMap(([at, message]) => (message ? [{ path: at, message }] : []));
}
