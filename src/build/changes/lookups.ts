// To find some rows by key, Postgres would read their whole table or its whole key. For a small share, lookups are faster.
import { sql } from '../../sql/sql.ts';

export const ONLY_LOOKUPS = sql`SET enable_mergejoin = off; SET enable_hashjoin = off`;
export const ANY_JOIN = sql`RESET enable_mergejoin; RESET enable_hashjoin`;

export function isFewOf(sought: number, rows: number): boolean {
  return sought < rows / 10;
}
