import { groupBy, unique } from '../platform/collections.ts';
import { fingerprint } from '../platform/hash.ts';
import { suggestion } from '../platform/wording.ts';
import { sqlName } from '../sql/naming.ts';
import { modeOf, type SourceSpec } from './common.ts';
import { type Declaration, declarationOf, dropsOf, whyNotInferred } from './declarations.ts';
import type { Definition, Definitions } from './definitions.ts';
import { type EngineSpec, isEngineSource, type Placement, type SqlReader, tablePath } from './engine.ts';
import { historyIdOf } from './history.ts';
import { isMisspelling } from './misspelling.ts';
import { type Drop, type Reading, type StreamRef, type TableNode, tableNode } from './nodes.ts';
import type { TableSpec } from './table.ts';

export interface StoredStream extends Pick<StreamRef, 'source' | 'name' | 'scratch'> {
  table_name: string;
  defaults: unknown;
}

export interface StreamKnowledge {
  /** The streams that have yielded data. */
  stored: StoredStream[];
  /** Every table that has ever been declared in production. */
  declarations: Declaration[];
  /** The streams that each source has right now. For a source that is missing here, any stream name is accepted. */
  listed?: Map<string, string[]>;
  /** Whether a source is itself a stream, which has the source's name. Its kind knows. */
  isOneStream: (spec: SourceSpec) => boolean;
  /** How SQL for an engine is read. Its kind knows. */
  readerOf: (spec: EngineSpec) => SqlReader;
}

export interface Silver {
  tables: TableNode[];
  /** By the name that a stream's inferred table would have: why there is none. */
  notInferred: Map<string, string>;
  drops: Drop[];
}

type Source = Pick<Definition<SourceSpec>, 'name' | 'spec'>;

export function defaultTableName(
  { name, spec }: Source,
  stream: string,
  isOneStream: StreamKnowledge['isOneStream'],
  taken?: ReadonlySet<string>,
): string {
  return sqlName(isOneStream(spec) ? name : `${name}_${stream}`, taken);
}

/** The stream that a table's `from` names. A source alone stands for its only stream. */
export function streamOf(from: string, definitions: Definitions): { source: string; name: string } {
  const [source = '', name] = from.split('.');
  const declared = Object.keys(definitions.source.get(source)?.spec.streams ?? {});
  return { source, name: name ?? (declared.length === 1 ? declared[0]! : source) };
}

/** A node for each declared table, and an inferred one for each stream never declared. `wanted` are nodes in use. */
export function silverNodes(
  definitions: Definitions,
  { stored, declarations, listed, isOneStream }: StreamKnowledge,
  wanted: string[],
  engineOf: (name: string, path: string) => Placement | undefined,
  reading: Reading,
): Silver {
  const { faults } = reading;
  const known = new Map(stored.map((stream) => [`${stream.source}.${stream.name}`, stream]));
  const defaultsOf = (id: string): Partial<TableSpec> | undefined => known.get(id)?.defaults as Partial<TableSpec>;
  const streams = new Map<string, StreamRef>();
  const open = new Set<string>();
  const add = (source: string, name: string): void => {
    const definition = definitions.source.get(source)!;
    const { table_name, scratch } = known.get(`${source}.${name}`) ?? {};
    const table = table_name ?? defaultTableName(definition, name, isOneStream);
    const { spec } = definition;
    const engine = isEngineSource(spec) && engineOf(spec.engine, `sources.${source}.engine`);
    const origin = engine
      ? { engine, table: tablePath(spec.streams[name]!.table), cursor: spec.streams[name]!.cursor }
      : undefined;
    streams.set(`${source}.${name}`, {
      source,
      name,
      table,
      mode: modeOf(spec, name),
      scratch,
      ...(origin && { origin }),
    });
  };
  for (const { name: source, spec } of definitions.source.values()) {
    const yielded = stored.filter((stream) => stream.source === source).map((stream) => stream.name);
    // A source that declares its streams has no others.
    const names = isOneStream(spec) ? [source] : spec.streams && Object.keys(spec.streams);
    for (const name of names ?? [...yielded, ...(listed?.get(source) ?? [])]) add(source, name);
    if (!names && !listed?.has(source)) open.add(source);
  }

  const declared = [...definitions.table.values()].flatMap(({ name, spec }) => {
    const from = streamOf(spec.from, definitions);
    const id = `${from.source}.${from.name}`;
    if (open.has(from.source)) add(from.source, from.name);
    const stream = streams.get(id);
    if (stream) return [tableNode(name, { ...defaultsOf(id), ...spec }, stream, reading)];
    const siblings = [...streams.keys()].filter((other) => other.startsWith(`${from.source}.`));
    const message = definitions.source.has(from.source)
      ? `Unknown stream "${spec.from}". ${suggestion(spec.from, siblings)}`
      : `Unknown source "${from.source}". ${suggestion(from.source, [...definitions.source.keys()])}`;
    faults.push({ path: `tables.${name}.from`, message });
    return [];
  });

  const tables = new Set([...definitions.table.keys(), ...[...streams.values()].map((stream) => stream.table)]);
  for (const { name, spec } of definitions.table.values())
    if (spec.history) tables.add(historyIdOf(`silver.${name}`).slice('silver.'.length));
  for (const id of wanted) {
    const source = [...open].find((name) => id.startsWith(`silver.${name}_`));
    if (source && !tables.has(id.slice('silver.'.length))) add(source, id.slice(`silver.${source}_`.length));
  }

  const byStream = (some: Declaration[]): Map<string, Declaration[]> =>
    groupBy(some, ({ source, stream }) => `${source}.${stream}`);
  const [present, past] = [byStream(declared.map(declarationOf)), byStream(declarations)];
  const notInferred = new Map<string, string>();
  const implicit = [...streams].flatMap(([from, stream]) => {
    if (present.has(from) || past.has(from)) {
      if (!definitions.table.has(stream.table))
        notInferred.set(`silver.${stream.table}`, whyNotInferred(from, present.get(from) ?? [], past.get(from) ?? []));
      return [];
    }
    if (!definitions.table.has(stream.table))
      return [tableNode(stream.table, { ...defaultsOf(from), from }, stream, reading)];
    const message = `The stream ${from} becomes this table. Declare a table for that stream too, or choose another name.`;
    faults.push({ path: `tables.${stream.table}`, message });
    return [];
  });

  for (const node of [...declared, ...implicit]) {
    const { source, name } = node.stream;
    if (!open.has(source) || known.has(`${source}.${name}`)) continue;
    // A `from` without a stream stands for one with the source's own name, which is seldom what was meant.
    const isTypoFor = (other: string): boolean => node.spec.from === source || isMisspelling(name, other);
    // If the similar stream has a declared table, the user knows how to spell it and means another stream.
    const meant = stored.find(
      (other) => other.source === source && !present.has(`${source}.${other.name}`) && isTypoFor(other.name),
    );
    node.meantStream = meant && `${source}.${meant.name}`;
  }
  const bronzeNames = new Map([...known].map(([id, { table_name }]) => [id, table_name]));
  const drops = dropsOf(declared, declarations, bronzeNames);
  for (const node of implicit) {
    const own = drops.filter(({ source }) => source === node.stream.source);
    const { spec } = definitions.source.get(node.stream.source)!;
    node.sourceDrops = [...own, ...dropsOfParents(spec, node.stream.name, own)];
    const headers = unique(node.sourceDrops.flatMap((drop) => drop.headers)).toSorted();
    if (headers.length === 0) continue;
    node.spec = { ...node.spec, withheld: headers };
    node.definition = fingerprint([node.definition, headers]);
  }
  return { tables: [...declared, ...implicit], notInferred, drops };
}

/** A child stream has the fields of its parent as `parent.…`, and those of its grandparent as `parent.parent.…`. */
function dropsOfParents(spec: SourceSpec, child: string, drops: Drop[]): Drop[] {
  const { parent } = (spec.streams?.[child] ?? {}) as { parent?: string };
  if (!parent) return [];
  const above = [...drops.filter(({ stream }) => stream === parent), ...dropsOfParents(spec, parent, drops)];
  const inChild = (header: string): string[] => [`parent.${header}`, sqlName(`parent.${header}`)];
  return above.map((drop) => ({ ...drop, headers: drop.headers.flatMap(inChild) }));
}
