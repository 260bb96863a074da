import type { TableNode } from '../../definitions/nodes.ts';
import { DUPLICATE_KEY, type Rule } from '../../definitions/rules.ts';
import { execute, selectOne } from '../../postgres/connection.ts';
import { columnList, EMPTY, ident, relation, type Sql, sql } from '../../sql/sql.ts';
import type { Findings } from '../quality/findings.ts';
import type { TableContext } from './context.ts';

export interface Losses {
  /** Exact repeats of another row. */
  duplicates: number;
  /** Replaced by a different row from another load, or by a later event. */
  superseded: number;
}

export function duplicateKeyRule({ key }: TableNode): Rule {
  // No row meets the condition by itself: `deduplicate` sets the flag.
  return {
    test: 'row',
    name: DUPLICATE_KEY,
    when: sql`false`,
    action: 'quarantine',
    complaint: `lost to a different row with the same key (${key.join(', ')})`,
  };
}

/** What becomes of a row among those with its `key`. `_text` is the row as text, and `best` an ORDER BY with no ties. */
export function outcomeOfRepeat({
  key,
  load,
  best,
  mayConflict,
}: Record<'key' | 'load' | 'best' | 'mayConflict', Sql>): Sql {
  return sql`CASE
    WHEN row_number() OVER (PARTITION BY ${key} ${best}) = 1 THEN 'winner'
    WHEN row_number() OVER (PARTITION BY ${key}, ${load}, _text ${best}) > 1 THEN 'duplicate'
    WHEN row_number() OVER (PARTITION BY ${key}, ${load} ${best}) > 1 AND ${mayConflict} THEN 'conflict'
    WHEN _text = first_value(_text) OVER (PARTITION BY ${key} ${best}) THEN 'duplicate'
    ELSE 'superseded' END`;
}

/**
 * Leaves one winner for each key: the latest by `latest_by`, then by load, then by line. Repeats and superseded rows
 * are deleted. A row that contradicts another in its own load is flagged for quarantine, so that someone can decide,
 * unless that load holds `events`.
 */
export async function deduplicate(
  { session, workspace, node, columns }: TableContext,
  table: string,
  findings: Findings,
  loads: { all: number[]; arrived: number[]; events: number[] },
): Promise<Losses> {
  const names = columns.map(({ name }) => name);
  const key = columnList(node.key);
  const latest = node.spec.latest_by ? sql`${ident(node.spec.latest_by)} DESC NULLS LAST,` : EMPTY;
  const best = sql`ORDER BY ${latest} _order DESC, _line DESC`;
  const outcomes = relation(workspace.scratch(node.id, 'outcomes'));
  const rowsWhere = (condition: Sql): Sql => sql`ctid = ANY(ARRAY(SELECT _place FROM ${outcomes} WHERE ${condition}))`;
  await execute(
    session,
    sql`CREATE UNLOGGED TABLE ${outcomes} AS WITH _repeated AS (
       SELECT _row.*, _row.ctid AS _place, _order, ROW(${columnList(names, sql`_row`)})::text AS _text
       FROM ${relation(table)} _row JOIN unnest(${loads.all}::integer[]) WITH ORDINALITY _loads(_load_id, _order) USING (_load_id)
       WHERE (${key}) IN (SELECT ${key} FROM ${relation(table)} GROUP BY ${key} HAVING count(*) > 1)
     ) SELECT * FROM (
       SELECT _place, ${outcomeOfRepeat({ key, load: sql`_load_id`, best, mayConflict: sql`_load_id <> ALL(${loads.events}::integer[])` })} AS _outcome
       FROM _repeated) _outcomes WHERE _outcome <> 'winner';
     UPDATE ${relation(table)} SET _flags = array_append(_flags, ${DUPLICATE_KEY}) WHERE ${rowsWhere(sql`_outcome = 'conflict'`)}`,
  );
  const deletion = sql`DELETE FROM ${relation(table)} WHERE ${rowsWhere(sql`_outcome <> 'conflict'`)} RETURNING *`;
  await findings.dropLosers(deletion, loads.arrived);
  const losses = await selectOne<Losses>(
    session,
    sql`SELECT count(*) FILTER (WHERE _outcome = 'duplicate')::integer AS duplicates,
            count(*) FILTER (WHERE _outcome = 'superseded')::integer AS superseded FROM ${outcomes}`,
  );
  await execute(session, sql`DROP TABLE ${outcomes}`);
  return losses;
}
