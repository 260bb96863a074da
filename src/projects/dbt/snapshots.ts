// A snapshot becomes two models: its query, with a history, and the versions in that history that dbt would have kept.
import { VALID_FROM, VALID_TO } from '../../definitions/history.ts';
import type { ModelSpec } from '../../definitions/model.ts';
import { listOf } from '../../platform/collections.ts';
import type { DbtNode } from './manifest.ts';

/** `query` is the snapshot's own SQL, and `history` the table in which the history of `current` will be. */
export function snapshotModels(
  { config }: DbtNode,
  query: string,
  history: string,
): Record<'current' | 'versions', ModelSpec> {
  const {
    strategy,
    updated_at,
    check_cols,
    dbt_valid_to_current: openEnd,
    snapshot_meta_column_names: renamed,
  } = config;
  const keys = listOf(config.unique_key ?? []);
  const key = keys.map((_key, at) => `dbt_key_${at + 1}`);
  const checked =
    check_cols === 'all' ? 'to_jsonb(dbt_row)' : `jsonb_build_array(${listOf(check_cols ?? []).join(', ')})`;
  const added = {
    ...Object.fromEntries(key.map((name, at) => [name, keys[at]!])),
    ...(updated_at && { dbt_stamp: updated_at }),
    ...(strategy === 'check' && { dbt_checked: checked }),
  };
  const outputs = Object.entries(added).map(([name, value]) => `${value} AS ${name}`);
  const current = { sql: `SELECT *, ${outputs.join(', ')}\nFROM (\n${query}\n) dbt_row`, key, history: true };

  // With invalidation, a row that goes and comes back starts a new life, whatever its values.
  const invalidates = config.hard_deletes ? config.hard_deletes === 'invalidate' : config.invalidate_hard_deletes;
  const over = (more: string, frame = ''): string =>
    `OVER (PARTITION BY ${key.join(', ')}${more} ORDER BY ${VALID_FROM}${frame})`;
  const inLife = (frame?: string): string =>
    over(', dbt_life', frame && ` ROWS BETWEEN UNBOUNDED PRECEDING AND ${frame}`);
  const isNew =
    strategy === 'check'
      ? `dbt_checked IS DISTINCT FROM lag(dbt_checked) ${inLife()}`
      : `row_number() ${inLife()} = 1 OR dbt_at > max(dbt_at) ${inLife('1 PRECEDING')}`;
  const ends = [`lead(dbt_at) ${inLife()}`, ...(invalidates ? ['dbt_gone::timestamp'] : []), ...listOf(openEnd ?? [])];
  const hashed = [...key, 'dbt_at'].map((name) => `coalesce(${name}::varchar, '')`).join(` || '|' || `);
  const named = (column: string): string => renamed?.[column] ?? column;
  const sql = `WITH versions AS (
  SELECT *, ${updated_at ? 'dbt_stamp' : `${VALID_FROM}::timestamp`} AS dbt_at,
    ${invalidates ? `${VALID_FROM} > lag(${VALID_TO}) ${over('')}` : 'false'} AS dbt_is_back
  FROM ${history}
), lives AS (
  SELECT *, count(*) FILTER (WHERE dbt_is_back) ${over('')} AS dbt_life FROM versions
), judged AS (
  SELECT *, ${isNew} AS dbt_is_new,
    last_value(${VALID_TO}) ${inLife('UNBOUNDED FOLLOWING')} AS dbt_gone
  FROM lives
)
SELECT *, md5(${hashed}) AS ${named('dbt_scd_id')},
  dbt_at AS ${named('dbt_updated_at')}, dbt_at AS ${named('dbt_valid_from')},
  coalesce(${ends.join(', ')}) AS ${named('dbt_valid_to')}
FROM judged WHERE dbt_is_new`;
  const omit = [
    ...Object.keys(added),
    VALID_FROM,
    VALID_TO,
    'dbt_at',
    'dbt_is_back',
    'dbt_life',
    'dbt_is_new',
    'dbt_gone',
  ];
  return { current, versions: { sql, omit } };
}
