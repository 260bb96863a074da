// The query that reads a table's rows from its source on the engine: cast, then `using`.
import type { TableNode } from '../../definitions/nodes.ts';
import type { RowRule } from '../../definitions/rules.ts';
import type { Connection, Dialect } from '../../engines/engine.ts';
import type { Publication } from '../../plan/published.ts';
import { CupelError } from '../../platform/errors.ts';
import { suggestion } from '../../platform/wording.ts';
import type { Column } from '../../sql/column.ts';
import { splitName } from '../../sql/naming.ts';
import { EMPTY, enclose, ident, join, matching, raw, type Sql, sql } from '../../sql/sql.ts';
import { castRule } from '../silver/select.ts';
import type { PlannedColumn } from './columns.ts';
import { type Job, storable } from './job.ts';
import { cellsOf, CURSOR, hasFlag, type Layout, layoutOf, publishedRows, versionsOf } from './layout.ts';

export interface SourceRows {
  layout: Layout;
  /** The layout's cells, the columns that `castRules` test, and the versions. */
  rows: Sql;
  castRules: RowRule[];
}

export interface Source {
  table: Sql;
  fields: Column[];
  columns: PlannedColumn[];
}

export async function readSource(
  connection: Connection,
  dialect: Dialect,
  node: TableNode,
  { table, fields, columns }: Source,
  version: string,
): Promise<SourceRows> {
  const casts = columns.map(({ name, field, type, spec }) => {
    const cell = field ? ident(field.name) : sql`NULL`;
    const isChecked = field !== undefined && (dialect.storedType(field.type) ?? field.type) !== type;
    const { cast, isBlank } = isChecked ? dialect.exactCast(cell, field.type, type) : {};
    const value = cast ?? (field?.type === type ? cell : sql`CAST(${cell} AS ${raw(type)})`);
    // A declared type always has its rule, so that kept rows keep its flag whatever the source's type is now.
    const failed = spec?.type && (isBlank ? sql`NOT (${isBlank}) AND ${value} IS NULL` : sql`false`);
    return { name, value, failed: failed || undefined, spec };
  });
  const tested = casts.filter(({ failed }) => failed);
  const cursor = cursorOf(dialect, node, fields);
  const carried = [...tested.map(({ name }) => failure(name)), ...(cursor ? [ident(CURSOR)] : [])];
  const cast = sql`SELECT ${join([
    ...casts.map(({ name, value }) => sql`${value} AS ${ident(name)}`),
    ...tested.map(({ name, failed }) => sql`${failed} AS ${failure(name)}`),
    ...(cursor ? [sql`${cursor.value} AS _cursor`] : []),
  ])} FROM ${table}`;
  const values = columns.map(({ name, spec }) =>
    spec?.using ? sql`${dialect.withValue(ident(name), enclose(spec.using))} AS ${ident(name)}` : ident(name),
  );
  const used = sql`SELECT ${join([...values, ...carried])} FROM (${cast}) ${ident(splitName(node.id).name)}`;
  const typed = columns.some(({ spec }) => spec?.using) ? await connection.columnsOf(used) : columns;
  const fix = 'Declare it under columns, with another type or with drop: true.';
  const stored = storable(dialect, node.path, typed.slice(0, columns.length), fix);
  const cells = stored.map(({ name, value }) => sql`${value} AS ${ident(name)}`);
  return {
    layout: { columns: stored.map(({ name, type }) => ({ name, type })), key: node.key, cursorType: cursor?.type },
    rows: sql`SELECT ${join([...cells, ...carried])}, ${versionsOf(version)} FROM (${used}) _used`,
    castRules: tested.map(({ name, spec }) => castRule(name, spec!.type!, failure(name))),
  };
}

/**
 * In append and merge, rows outlive their source, which may keep only recent days. So a build that reads the whole source
 * also takes the published rows that are no longer there. They count as an earlier load, and are checked again.
 */
export function withKeptRows(
  { dialect, node, layout }: Job,
  { rows, castRules }: SourceRows,
  published: Publication,
): Sql {
  const earlier = new Map(cellsOf(layoutOf(published.shape)).map(({ name, type }) => [name, type]));
  const cells = cellsOf(layout).map(({ name, type }) => {
    const old = earlier.get(name);
    const value = !old
      ? sql`CAST(NULL AS ${raw(type)})`
      : old === type
        ? ident(name)
        : dialect.exactCast(ident(name), old, type).cast;
    return {
      name,
      value,
      isLost: old && old !== type ? sql`${ident(name)} IS NOT NULL AND ${value} IS NULL` : sql`false`,
    };
  });
  const untested = cells.filter(({ name }) => !castRules.some(({ column }) => column === name));
  const isLost = join([sql`false`, ...untested.map((cell) => sql`(${cell.isLost})`)], ' OR ');
  const refusal = dialect.fail(
    `A row that ${node.id} keeps from before does not fit a column’s new type. Declare that type`,
  );
  const list = [
    ...cells.filter(({ name }) => name !== CURSOR).map(({ name, value }) => sql`${value} AS ${ident(name)}`),
    ...castRules.map(
      (rule) =>
        sql`${hasFlag(rule.name)} OR (${cells.find(({ name }) => name === rule.column)!.isLost}) AS ${rule.when}`,
    ),
    ...cells.filter(({ name }) => name === CURSOR).map(({ value }) => sql`${value} AS _cursor`),
    sql`CASE WHEN ${isLost} THEN ${refusal} ELSE CAST(0 AS bigint) END AS _from, _to`,
  ];

  const tests: Sql[] = [];
  if (layout.cursorType && earlier.has(CURSOR))
    tests.push(sql`(_cursor IS NOT NULL AND coalesce(_cursor < (SELECT min(_cursor) FROM (${rows}) _source), true))`);
  if (node.key.length > 0 && node.key.every((name) => earlier.has(name))) {
    const latest = node.layer === 'silver' && node.spec.latest_by && ident(node.spec.latest_by);
    const isAsLate = latest ? sql`AND (_kept.${latest} IS NULL OR _source.${latest} >= _kept.${latest})` : EMPTY;
    const isKeyed = join(
      node.key.map((name) => sql`${ident(name)} IS NOT NULL`),
      ' AND ',
    );
    tests.push(
      sql`(${isKeyed} AND NOT EXISTS (SELECT 1 FROM (${rows}) _source WHERE ${matching('_kept', node.key, '_source')} ${isAsLate}))`,
    );
  }
  if (tests.length === 0) {
    throw new CupelError(
      'invalid_definition',
      `${node.path}: Its published rows have neither its key nor its cursor, so nothing tells which of them its source still has. To replace them all, run with full_refresh.`,
    );
  }
  return sql`${rows} UNION ALL SELECT * FROM (SELECT ${join(list)} FROM (${publishedRows(published)}) _rows) _kept WHERE ${join(tests, ' OR ')}`;
}

function failure(column: string): Sql {
  return ident(`_failed_${column}`);
}

function cursorOf(dialect: Dialect, { stream }: TableNode, fields: Column[]): (Column & { value: Sql }) | undefined {
  const { cursor, table } = stream.origin!;
  if (!cursor) return undefined;
  const place = `sources.${stream.source}.streams.${stream.name}.cursor`;
  const field = fields.find(({ name }) => name === cursor.toLowerCase());
  if (field) return storable(dialect, place, [field], 'Choose another.')[0];
  const names = fields.map(({ name }) => name);
  throw new CupelError(
    'invalid_definition',
    `${place}: ${table.join('.')} has no column "${cursor}". ${suggestion(cursor, names)}`,
  );
}
