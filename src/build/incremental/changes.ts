// SQL that turns a stage's old and new results into the changes of its table: `_sign`, `_ctid`, then its columns.
import { columnList, EMPTY, ident, join, type Sql, sql } from '../../sql/sql.ts';
import { listAfter, lookUp, matches, occurrenceOf, ownColumns, sideOf, tableAs } from './lookups.ts';
import { columnsOf, type Stage } from './stage.ts';

function textOf(stage: Stage, alias: Sql): Sql {
  return sql`ROW(${columnList(columnsOf(stage), alias)})::text COLLATE "C"`;
}

/** Leaves out the old and new rows that cancel. `rows` has the columns of a table of changes. */
export function net(stage: Stage, rows: Sql): Sql {
  const columns = listAfter(columnsOf(stage));
  // The empty first part gives the result the table's collations.
  return sql`SELECT _sign, _ctid${columns} FROM (
      SELECT *, sum(_sign) OVER (PARTITION BY _text) AS _surplus, row_number() OVER (PARTITION BY _text, _sign) AS _copy
      FROM (SELECT *, ${textOf(stage, sql`_rows`)} AS _text FROM (
        SELECT 0 AS _sign, ctid AS _ctid${columns} FROM ${tableAs(occurrenceOf(stage), stage.id)} WHERE false
        UNION ALL ${rows}) _rows) _texts) _counted
    WHERE _copy <= _surplus * _sign`;
}

/** For results with a `_sign`. */
export function withoutPlaces(stage: Stage, results: Sql[]): Sql {
  return sql`SELECT _sign, NULL::tid${listAfter(columnsOf(stage))} FROM (${join(results, ' UNION ALL ')}) _results`;
}

/** Gives each row that goes the `_ctid` of a stored row with its values. One that is not stored is left with NULL. */
export function locate(stage: Stage, changes: Sql): Sql {
  const [stored, columns] = [occurrenceOf(stage), columnsOf(stage)];
  const own = ownColumns(stage);
  const isFound =
    own.length > 0
      ? matches(
          sideOf(stored, own),
          own.map((column) => sql`_gone.${ident(column)}`),
        )
      : sql`true`;
  return sql`WITH _changes AS MATERIALIZED (${changes})
    SELECT * FROM _changes WHERE _sign > 0
    UNION ALL SELECT -1, _place${listAfter(columns)} FROM (
        SELECT DISTINCT ON (_text) *, count(*) OVER (PARTITION BY _text) AS _copies
        FROM (SELECT *, ${textOf(stage, sql`_changes`)} AS _text FROM _changes WHERE _sign < 0) _texts) _gone,
      ROWS FROM (
        unnest(ARRAY(SELECT ctid FROM ${tableAs(stored, stage.id)} WHERE ${isFound} AND ${textOf(stage, ident(stored.alias))} = _text LIMIT _copies)),
        generate_series(1, _copies)) _places(_place, _number)`;
}

/** The stored rows as ones that go: all, or those with the values that the query `wanted` yields in the stage's own columns. */
export function storedRows(stage: Stage, wanted?: Sql): Sql {
  const [stored, own] = [occurrenceOf(stage), ownColumns(stage)];
  if (wanted && own.length > 0)
    return sql`SELECT -1 AS _sign, * FROM ${lookUp(sideOf(stored, own), stage.id, wanted)} _rows`;
  return sql`SELECT -1 AS _sign, ctid AS _ctid, * FROM ${tableAs(stored, stage.id)}`;
}

/** A stage of totals from its results. */
export function totalsOf(stage: Stage, results: Sql): Sql {
  return sumsOf(stage, termsOf(stage, results));
}

/** The changes that results with a `_sign` make to a stage of totals. They are summed at once, as a join may yield very many. */
export function adjustTotals(stage: Stage, results: Sql[]): Sql {
  const signed = sumsOf(stage, termsOf(stage, join(results, ' UNION ALL '), sql`_sign`), { keepsEmpty: true });
  const stored = storedRows(stage, sql`SELECT ${columnList(stage.key)} FROM _signed`);
  const after = sumsOf(stage, sql`SELECT ${columnList(columnsOf(stage))} FROM _before UNION ALL TABLE _signed`);
  return sql`WITH _signed AS MATERIALIZED (${signed}), _before AS MATERIALIZED (${stored})
    ${net(stage, sql`TABLE _before UNION ALL SELECT 1, NULL, * FROM (${after}) _after`)}`;
}

/** Each result as a row of the stage. */
function termsOf(stage: Stage, results: Sql, sign?: Sql): Sql {
  const { key } = stage;
  // The results have no count, so their terms are one column further left.
  const terms = columnsOf(stage)
    .slice(key.length, -1)
    .map((term) => (sign ? sql`${sign} * ${ident(term)}` : ident(term)));
  return sql`SELECT ${join([...key.map(ident), sign ?? sql`1`, ...terms])} FROM (${results}) _results`;
}

/** Adds up the rows with one key. Unless it `keepsEmpty`, a key whose count comes to nothing is left out. */
function sumsOf(stage: Stage, rows: Sql, { keepsEmpty = false } = {}): Sql {
  const { key } = stage;
  const sums = columnsOf(stage).slice(key.length);
  const totals = sums.map((sum) => sql`coalesce(sum(${ident(sum)}), 0)::numeric AS ${ident(sum)}`);
  const having = keepsEmpty ? EMPTY : sql`HAVING sum(${ident(sums[0]!)}) > 0`;
  return sql`SELECT ${join([...key.map(ident), ...totals])} FROM (${rows}) _terms(${columnList(columnsOf(stage))})
    ${key.length > 0 ? sql`GROUP BY ${columnList(key)} ${having}` : EMPTY}`;
}
