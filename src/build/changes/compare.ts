// Makes change sets, by comparing new rows with a published table.
import { ORIGIN_COLUMNS } from '../../definitions/service-columns.ts';
import type { Publication, Shape } from '../../plan/published.ts';
import { execute, selectEach, selectOne, type Session } from '../../postgres/connection.ts';
import { columnsOf } from '../../postgres/introspect.ts';
import type { Column } from '../../sql/column.ts';
import { columnList, ident, join, matching, raw, relation, type Sql, sql } from '../../sql/sql.ts';
import { createScratchClause, type Workspace } from '../workspace.ts';
import type { ChangeCounts, ChangeSet } from './change-set.ts';
import { compareShapes, hasColumns, type ShapeChange } from './shape-change.ts';

const [OLD, NEW] = [sql`_old`, sql`_new`];

/** Compares a node's whole candidate with its published table. */
export async function compareTables(
  session: Session,
  workspace: Workspace,
  { node, shape: before }: Publication,
  after: Shape,
): Promise<ChangeSet> {
  const [candidate, published] = [relation(workspace.pathTo(node)), relation(node)];
  const header = headerOf(node, before, after);
  if (header.shape.rewrite) {
    const counts = await selectOne<ChangeCounts>(
      session,
      sql`SELECT (SELECT count(*) FROM ${candidate})::float8 AS inserted, 0 AS updated,
        (SELECT count(*) FROM ${published})::float8 AS deleted`,
    );
    return { ...header, ...counts, table: workspace.pathTo(node) };
  }
  const sides = { candidate, published, ...comparedValues(after, header.shape) };
  if (after.key.length > 0) return store(session, workspace, header, (oldRow) => byKey(sides, header, oldRow));

  const { filenode } = await selectOne<{ filenode: number }>(
    session,
    sql`SELECT pg_relation_filenode(${published.inlined()}) AS filenode`,
  );
  return store(session, workspace, { ...header, filenode }, (oldRow) => byCopies(sides, header, oldRow));
}

/**
 * The same for a candidate of so many `rows` that has no primary key. Nothing if its columns differ or it repeats a key.
 * The comparison's counts show the latter, which spares sorting it.
 */
export async function compareIfUnique(
  session: Session,
  workspace: Workspace,
  published: Publication,
  rows: number,
): Promise<ChangeSet | undefined> {
  const { node, shape } = published;
  if (!hasColumns(shape, await columnsOf(session, workspace.pathTo(node)))) return undefined;
  const changes = await compareTables(session, workspace, published, shape);
  const table = relation(changes.table);
  const { isUnique } = await selectOne<{ isUnique: boolean }>(
    session,
    sql`SELECT (SELECT count(*) FROM ${relation(node)}) = ${rows - changes.inserted + changes.deleted} AND NOT EXISTS (
      SELECT FROM ${table} WHERE _change = 'insert' GROUP BY ${columnList(shape.key)} HAVING count(*) > 1) AS "isUnique"`,
  );
  if (isUnique) return changes;
  await execute(session, sql`DROP TABLE ${table}`, sql`DROP TYPE ${rowTypeOf(workspace, node)}`);
  return undefined;
}

/**
 * Compares some rows with a published table of the same shape. `upserts` and `deletes` are tables or subqueries with no
 * key in common, and `deletes` needs only the key's columns. Without a key, every row of `upserts` is an insert. `rows`
 * is about how many they are.
 */
export function compareRows(
  session: Session,
  workspace: Workspace,
  { node, shape }: Publication,
  { upserts, deletes, rows }: { upserts: Sql; deletes?: Sql | undefined; rows?: number },
): Promise<ChangeSet> {
  const header = headerOf(node, shape, shape);
  const { key, columns } = header;
  const { differs } = comparedValues(shape, header.shape);
  const query = (oldRow: Sql): Sql => {
    const written = sql`SELECT CASE WHEN _old.ctid IS NULL THEN 'insert' ELSE 'update' END AS _change,
        ${oldRow} AS _old_row, ${columnList(columns, NEW)}
      FROM ${upserts} _new LEFT JOIN ${relation(node)} _old ON ${key.length > 0 ? matching('_new', key, '_old') : sql`false`}
      WHERE _old.ctid IS NULL OR ${differs}`;
    if (!deletes) return written;
    return sql`${written} UNION ALL SELECT 'delete', ${oldRow}, ${columnList(columns, OLD)} FROM ${relation(node)} _old
      WHERE EXISTS (SELECT FROM ${deletes} _deleted WHERE ${matching('_deleted', key, '_old')})`;
  };
  return store(session, workspace, header, query, rows);
}

/** For a keyless table: inserts some rows, and deletes those at each `_place` in the file `filenode`. */
export function storeKeyless(
  session: Session,
  workspace: Workspace,
  { node, shape }: Publication,
  { inserts, deletes, filenode, rows }: { inserts: Sql; deletes: Sql; filenode: number; rows: number },
): Promise<ChangeSet> {
  const header = { ...headerOf(node, shape, shape), filenode };
  return store(
    session,
    workspace,
    header,
    (oldRow) => sql`SELECT 'delete' AS _change, ctid AS _place, ${oldRow} AS _old_row, ${columnList(header.columns)}
      FROM ${relation(node)} _old WHERE ctid = ANY(ARRAY(SELECT _place FROM ${deletes} _gone))
      UNION ALL SELECT 'insert', NULL, NULL, ${columnList(header.columns)} FROM ${inserts} _new`,
    rows,
  );
}

/** What is known of a change set before any row is read. */
type Header = Omit<ChangeSet, 'table' | keyof ChangeCounts>;

function headerOf(node: string, before: Shape, after: Shape): Header {
  return { node, key: after.key, columns: after.columns.map(({ name }) => name), shape: compareShapes(before, after) };
}

/** Runs `query` into the change set's table. `query` is given the expression for `_old_row`, over the alias `_old`. */
async function store(
  session: Session,
  workspace: Workspace,
  header: Header,
  query: (oldRow: Sql) => Sql,
  rows?: number,
): Promise<ChangeSet> {
  const table = workspace.scratch(header.node, 'changes');
  // A composite keeps a wide table within 1,600 columns and 8 kB a row, as it can be stored out of line. Its type is a
  // copy, because Postgres refuses to retype a column of a table whose own row type is in use.
  const rowType = rowTypeOf(workspace, header.node);
  const fields = (await columnsOf(session, header.node)).map(({ name, type }) => sql`${ident(name)} ${raw(type)}`);
  const oldRow = sql`CASE WHEN _old.ctid IS NOT NULL THEN ROW(_old.*)::${rowType} END`;
  const results = await selectEach<ChangeCounts>(
    session,
    sql`CREATE TYPE ${rowType} AS (${join(fields)})`,
    sql`${createScratchClause(rows)} ${relation(table)} AS ${query(oldRow)}`,
    sql`ANALYZE ${relation(table)} (_change)`,
    sql`SELECT count(*) FILTER (WHERE _change = 'insert')::float8 AS inserted,
      count(*) FILTER (WHERE _change = 'update')::float8 AS updated,
      count(*) FILTER (WHERE _change = 'delete')::float8 AS deleted FROM ${relation(table)}`,
  );
  return { ...header, ...results.at(-1)![0]!, table };
}

function rowTypeOf(workspace: Workspace, node: string): Sql {
  return relation(workspace.scratch(node, 'old_row_type'));
}

/** The records by which `_old` and `_new` are compared. */
interface Compared {
  oldValues: Sql;
  newValues: Sql;
  /** For two rows with the same key. */
  differs: Sql;
}

type Sides = Compared & { candidate: Sql; published: Sql };

/** An old value counts as it will be once the published table has its new columns and types. */
function comparedValues({ columns, key }: Shape, { added, retyped }: ShapeChange): Compared {
  const compared = columns.filter(({ name }) => !ORIGIN_COLUMNS.includes(name));
  const oldValue = ({ name, type }: Column): Sql => {
    const change = retyped.find((column) => column.name === name);
    if (added.some((column) => column.name === name) || (change && !change.widened)) return sql`NULL::${raw(type)}`;
    return change ? sql`_old.${ident(name)}::${raw(type)}` : sql`_old.${ident(name)}`;
  };
  const newValue = ({ name }: Column): Sql => sql`_new.${ident(name)}`;
  const unsure = compared.filter(({ name, type }) => !(key.includes(name) && PLAIN_TYPE.test(type)));
  return {
    oldValues: sql`ROW(${join(compared.map(oldValue))})`,
    newValues: sql`ROW(${join(compared.map(newValue))})`,
    differs: join([sql`false`, ...unsure.map((one) => isDifferent(one.type, oldValue(one), newValue(one)))], ' OR '),
  };
}

/** Two values of such a type are equal only if they look the same. */
const PLAIN_TYPE = /^(smallint|integer|bigint|boolean|date|uuid|timestamp with(out)? time zone)$/;

/** Unlike IS DISTINCT FROM, `record_image_eq` tells 1.0 from 1.00 and works on json. But it takes much longer. */
function isDifferent(type: string, a: Sql, b: Sql): Sql {
  if (PLAIN_TYPE.test(type)) return sql`${a} IS DISTINCT FROM ${b}`;
  const asText = sql`${a} IS DISTINCT FROM ${b} COLLATE "C"`;
  if (type === 'text') return asText;
  // Most rows have no flags, and comparing even empty arrays is slow.
  if (type === 'text[]') return sql`(cardinality(${a}) + cardinality(${b}) IS DISTINCT FROM 0 AND ${asText})`;
  if (type === 'numeric') return sql`${a} IS DISTINCT FROM ${b} OR scale(${a}) <> scale(${b})`;
  return sql`NOT record_image_eq(ROW(${a}), ROW(${b}))`;
}

function byKey({ candidate, published, differs }: Sides, { key, columns }: Header, oldRow: Sql): Sql {
  const values = columns.map((name) => {
    const column = ident(name);
    return key.includes(name) ? sql`coalesce(_new.${column}, _old.${column}) AS ${column}` : sql`_new.${column}`;
  });
  return sql`SELECT CASE WHEN _old.ctid IS NULL THEN 'insert' WHEN _new.ctid IS NULL THEN 'delete' ELSE 'update' END AS _change,
      ${oldRow} AS _old_row, ${join(values)}
    FROM ${candidate} _new FULL JOIN ${published} _old ON ${matching('_new', key, '_old')}
    WHERE _old.ctid IS NULL OR _new.ctid IS NULL OR ${differs}`;
}

/** Without a key, only the number of copies of each row counts: the surplus on either side is the change. */
function byCopies({ candidate, published, oldValues, newValues }: Sides, { columns }: Header, oldRow: Sql): Sql {
  return sql`WITH _rows AS (
      SELECT ctid AS _place, 1 AS _side, ${newValues}::text COLLATE "C" AS _text FROM ${candidate} _new
      UNION ALL SELECT ctid, -1, ${oldValues}::text FROM ${published} _old
    ), _uneven AS (
      SELECT _text, sum(_side) AS _surplus FROM _rows GROUP BY 1 HAVING sum(_side) <> 0
    ), _copies AS (
      SELECT _place, _side, abs(_surplus) >= row_number() OVER (PARTITION BY _text ORDER BY _place DESC) AS _changed
      FROM _rows JOIN _uneven USING (_text) WHERE _side * _surplus > 0
    )
    SELECT CASE _side WHEN 1 THEN 'insert' ELSE 'delete' END AS _change, _place,
      CASE _side WHEN -1 THEN (SELECT ${oldRow} FROM ${published} _old WHERE ctid = _place) END AS _old_row,
      ${columnList(columns, NEW)}
    FROM _copies LEFT JOIN ${candidate} _new ON _side = 1 AND _new.ctid = _place WHERE _changed`;
}
