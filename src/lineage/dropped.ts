import type { Exposure } from '../build/candidate.ts';
import { readFields } from '../build/silver/drops.ts';
import { coveredBy } from '../build/silver/columns.ts';
import { usingOf } from '../build/silver/select.ts';
import { headersOf } from '../definitions/declarations.ts';
import type { Drop } from '../definitions/nodes.ts';
import type { EngineDerivation, Reading, Shape } from '../plan/published.ts';
import { groupBy } from '../platform/collections.ts';
import { type Queryable, select } from '../postgres/connection.ts';
import { sqlName } from '../sql/naming.ts';
import { sql } from '../sql/sql.ts';
import { deriveLineage } from './derive.ts';
import type { Field } from './sql/fields.ts';
import { suppliesValue } from './sql/origins.ts';

/** Where one table has, or has had, the values of columns with `drop: true`. */
export interface Dropped {
  /** Which of its columns held them, and when. */
  exposures: Exposure[];
  /** For a table in bronze or silver: the dropped columns, by their names in bronze. */
  fields: Set<string>;
  /** The kept columns that are computed from those fields. The finding of a failed cast there quotes the field. */
  computed: Set<string>;
}

/** What the definitions alone say of the columns that a table drops from one stream. */
interface Declared extends Omit<Dropped, 'exposures'> {
  table: string;
  node: Drop['node'];
  /** As `source.stream`. */
  from: string;
  names: Set<string>;
  /** The `using` of each column that it declares and keeps. */
  kept: Map<string, string | undefined>;
  /** The fields that those columns read. */
  keptFields: Set<string>;
}

interface Version {
  node: string;
  shape: Shape;
  /** When it was published, in milliseconds. */
  time: number;
}

type Traced = Version & { fields: Field[] };

/** Follows dropped columns through every logged publication, oldest first. The result is by table. */
export async function traceDropped(on: Queryable, drops: Drop[]): Promise<Map<string, Dropped>> {
  const found = new Map<string, Dropped>();
  if (drops.length === 0) return found;
  const declared = await readDeclared(on, drops);
  const entryOf = (table: string): Dropped => {
    if (!found.has(table)) found.set(table, { exposures: [], fields: new Set(), computed: new Set() });
    return found.get(table)!;
  };
  for (const { table, fields, computed } of declared) {
    for (const field of fields) entryOf(table).fields.add(field);
    for (const name of computed) entryOf(table).computed.add(name);
  }

  const versions = await readVersions(on, declared);
  const current = new Map<string, Traced>();
  let before = new Map<string, Set<string>>();
  // Before the log starts, each table is assumed to have been as in its first entry.
  const moments = [[-Infinity, versions.toReversed()] as const, ...groupBy(versions, ({ time }) => time)];
  for (const [time, published] of moments) {
    for (const version of published) current.set(version.node, version);
    const now = taintedColumns(declared, current, before);
    for (const [table, names] of now) {
      const { exposures } = entryOf(table);
      for (const open of exposures) if (open.until === Infinity && !names.has(open.column)) open.until = time;
      for (const column of names)
        if (!before.get(table)?.has(column)) exposures.push({ column, from: time, until: Infinity });
    }
    before = now;
  }
  return found;
}

/** By table, the columns that hold dropped values in the `current` versions. `before` is the previous result. */
function taintedColumns(
  declared: Declared[],
  current: Map<string, Traced>,
  before: Map<string, Set<string>>,
): Map<string, Set<string>> {
  const tainted = new Map<string, Set<string>>();
  const of = (table: string): Set<string> => {
    if (tainted.has(table)) return tainted.get(table)!;
    const names = new Set<string>();
    tainted.set(table, names);
    const version = current.get(table);
    const derivation = version?.shape.derivation;
    const from = derivation?.layer === 'silver' ? `${derivation.source}.${derivation.stream}` : undefined;
    const drops = declared.filter((own) => own.table === table && own.from === (from ?? own.from));
    const found = [
      ...drops.flatMap((own) => [...own.names, ...(version ? taintedInTable(version, own) : [])]),
      ...(version && !from ? taintedInModel(version, of, before.get(table)) : []),
    ];
    for (const name of found) names.add(name);
    return names;
  };
  for (const table of [...declared.map((own) => own.table), ...current.keys()]) of(table);
  return tainted;
}

/** A column that is still declared to be computed from a dropped field, such as a hash, is meant to be visible. */
function taintedInTable({ shape: { derivation }, fields }: Traced, own: Declared): string[] {
  if (derivation.layer === 'engine') return taintedOnEngine(derivation, own);
  if (derivation.layer !== 'silver') return [];
  const isTainted = ({ name, origins }: Field): boolean => {
    const read = origins.flatMap(({ role, column = '' }) =>
      suppliesValue(role) && own.fields.has(column) ? column : [],
    );
    const using = derivation.columns.find((column) => column.name === name)?.using;
    const isAsDeclared =
      own.kept.has(name) && own.kept.get(name) === using && (using !== undefined || own.computed.has(name));
    return read.some((field) => !isAsDeclared || !own.keptFields.has(field));
  };
  return fields.filter(isTainted).map(({ name }) => name);
}

function taintedOnEngine({ columns = [] }: EngineDerivation, { fields, node }: Declared): string[] {
  const isTainted = ({ name, field, using }: Reading): boolean => {
    const spec = node?.spec.columns?.[name];
    const isAsDeclared = spec && !spec.drop && spec.using === using;
    return field !== undefined && fields.has(sqlName(field.name)) && !isAsDeclared;
  };
  return columns.filter(isTainted).map(({ name }) => name);
}

/** An untraceable column stays tainted if it was. Such a column, or an unlisted one, also inherits by name. */
function taintedInModel(
  { shape, fields }: Traced,
  of: (table: string) => Set<string>,
  before = new Set<string>(),
): string[] {
  const traced = fields.filter(({ origins }) =>
    origins.some(({ role, table, column = '' }) => table && suppliesValue(role) && of(table).has(column)),
  );
  const untraced = fields
    .filter(({ origins }) => origins.length > 0 && origins.every(({ unresolved }) => unresolved))
    .map(({ name }) => name);
  const inherited = inputsOf(shape).flatMap((input) => [...of(input)]);
  return [
    ...traced.map(({ name }) => name),
    ...untraced.filter((name) => before.has(name)),
    ...inherited.filter((name) => untraced.includes(name) || !fields.some((field) => field.name === name)),
  ];
}

function inputsOf({ derivation }: Shape): string[] {
  return 'reads' in derivation ? Object.keys(derivation.reads) : [];
}

async function readDeclared(on: Queryable, drops: Drop[]): Promise<Declared[]> {
  const declared: Declared[] = [];
  for (const [from, some] of groupBy(drops, ({ source, stream }) => `${source}.${stream}`)) {
    const known = await readFields(on, some[0]!.source, some[0]!.stream);
    // A preview may have read a header that production has not. It gave the field the name that production will.
    for (const label of some.flatMap(({ headers }) => headers))
      if (!known.some(({ name }) => name === sqlName(label))) known.push({ name: sqlName(label), label });
    const fieldsOf = (headers: string[]): string[] => coveredBy(headers, known).map(({ name }) => name);
    for (const [table, own] of groupBy(some, (drop) => drop.table)) {
      const { node } = own[0]!;
      const fields = new Set(own.flatMap(({ headers }) => fieldsOf(headers)));
      const columns = Object.entries(node ? headersOf(node, false) : {}).map(([name, headers]) => ({
        name,
        read: fieldsOf(headers).filter((field) => fields.has(field)),
      }));
      const kept = new Map(columns.map(({ name }) => [name, usingOf(node!, name)?.inlined()]));
      declared.push({
        table,
        node,
        from,
        fields,
        kept,
        names: new Set([...own.map(({ column }) => column), ...fields].filter((name) => !kept.has(name))),
        computed: new Set(columns.filter(({ read }) => read.length > 0).map(({ name }) => name)),
        keptFields: new Set(columns.flatMap(({ read }) => read)),
      });
    }
  }
  return declared;
}

/** Each logged change of derivation, for the tables that drop columns and everything downstream of them. */
async function readVersions(on: Queryable, declared: Declared[]): Promise<Traced[]> {
  const all = await select<Version>(
    on,
    sql`SELECT node, shape, floor(extract(epoch FROM published_at) * 1000)::float8 AS time FROM (
       SELECT *, lag(shape -> 'derivation') OVER (PARTITION BY node ORDER BY published_at) AS earlier FROM (
         SELECT node, shape, published_at FROM cupel.publication_log WHERE shape IS NOT NULL
         UNION ALL SELECT node, shape, published_at FROM cupel.publications) shapes) compared
     WHERE shape -> 'derivation' IS DISTINCT FROM earlier ORDER BY published_at`,
  );
  const reached = new Set(declared.map(({ table }) => table));
  for (const table of reached)
    for (const { node, shape } of all) if (inputsOf(shape).includes(table)) reached.add(node);
  const traced: Traced[] = [];
  for (const version of all.filter(({ node }) => reached.has(node))) {
    const { node, shape } = version;
    traced.push({ ...version, fields: (await deriveLineage(on, new Map([[node, shape]]))).get(node)!.fields });
  }
  return traced;
}
