// Counts rows by the rules that they break. Every figure of a build on an engine is a sum of such counts.
import type { Rule } from '../../definitions/rules.ts';
import { selectRows } from '../../engines/engine.ts';
import type { Counts } from '../../plan/published.ts';
import { sum } from '../../platform/collections.ts';
import { ident, type Sql, sql } from '../../sql/sql.ts';
import type { Job } from './job.ts';

/** So many rows that are alike. */
export interface Batch {
  rows: number;
  flags: string[];
  isQuarantined: boolean;
  change: string;
  /** Of an update: the flags that its rows had. */
  oldFlags: string[];
}

export interface Counted {
  batches: Batch[];
  /** A condition on the key that holds for the rows, and lets the engine skip the files that hold none of them. */
  range: Sql;
}

const HAS_RANGE = /^(integer|bigint|decimal|date|timestamp|varchar)/;

/** `spanning` picks the rows that the range is of. */
export async function countRows(
  { connection, dialect, layout }: Job,
  rows: Sql,
  { change = sql`''`, oldFlags = sql`''`, spanning = sql`false` } = {},
): Promise<Counted> {
  const first = layout.columns.find(({ name, type }) => name === layout.key[0] && HAS_RANGE.test(type));
  const end = (pick: Sql): Sql =>
    first
      ? dialect.asText(sql`${pick}(${pick}(CASE WHEN ${spanning} THEN ${ident(first.name)} END)) OVER ()`, first.type)
      : sql`NULL`;
  const found = await selectRows<[string | null, boolean, string, string | null, number, string | null, string | null]>(
    connection,
    sql`SELECT _flags, _quarantined, ${change}, ${oldFlags}, count(*), ${end(sql`min`)}, ${end(sql`max`)}
      FROM (${rows}) _rows GROUP BY 1, 2, 3, 4`,
  );
  const [least, most] = (found[0]?.slice(5) ?? []).map((text) =>
    text === null ? undefined : dialect.fromText(sql`${text}`, first!.type),
  );
  return {
    batches: found.map(([flags, isQuarantined, own, old, amount]) => ({
      rows: amount,
      flags: flagsIn(flags),
      isQuarantined,
      change: own,
      oldFlags: flagsIn(old),
    })),
    range: least ? sql`${ident(first!.name)} BETWEEN ${least} AND ${most}` : sql`true`,
  };
}

export function flagsIn(stored: string | null): string[] {
  return stored?.split(',').slice(1) ?? [];
}

export function rowsOf(batches: Batch[], test: (batch: Batch) => boolean = () => true): number {
  return sum(batches.filter(test).map(({ rows }) => rows));
}

/** The first of a row's rules that quarantines. */
export function causeOf(flags: string[], rules: Rule[]): string | undefined {
  return flags.find((flag) => rules.some(({ name, action }) => name === flag && action === 'quarantine'));
}

/** `earlier` with these rows added. A batch of rows that go has a negative size. */
export function countsOf(batches: Batch[], rules: Rule[], earlier?: Counts | null): Counts {
  const hits = { ...earlier?.hits };
  for (const { rows, flags, isQuarantined } of batches) {
    // A row that another rule has quarantined is not in the table, so it uses up no tolerance.
    const isSpared = (flag: string): boolean =>
      isQuarantined &&
      flag !== causeOf(flags, rules) &&
      rules.find(({ name }) => name === flag)?.tolerate !== undefined;
    for (const flag of flags) if (!isSpared(flag)) hits[flag] = (hits[flag] ?? 0) + rows;
  }
  return {
    hits,
    quarantined: (earlier?.quarantined ?? 0) + rowsOf(batches, ({ isQuarantined }) => isQuarantined),
    flagged:
      (earlier?.flagged ?? 0) + rowsOf(batches, ({ flags, isQuarantined }) => !isQuarantined && flags.length > 0),
  };
}
