import { isDeepStrictEqual } from 'node:util';
import { DELETED, type Reader } from '../../formats/rows/encoder.ts';
import { codeOf } from '../../platform/errors.ts';
import { EMPTY, ident, join, qualified, raw, type Sql, sql } from '../../sql/sql.ts';
import { holdsTimes } from '../database/cursor.ts';
import type { Since, Snapshot, TableStream } from '../database/dialect.ts';
import type { StreamState } from '../database/state.ts';
import type { Client } from './client.ts';
import { queryReader, selectCells } from './copy.ts';
import type { PostgresColumn, PostgresTable } from './tables.ts';
import { asText } from './types.ts';

export type PostgresStream = TableStream<PostgresTable>;

/** The text of a key's columns, with a NUL between them, which no text can hold. */
export type Key = string;

const KEYS_A_QUERY = 10_000;
/** Transaction ids in rows have 32 bits, so they can be compared only within this distance. */
const COMPARABLE_IDS = 1n << 30n;
const LOCK_NOT_AVAILABLE = '55P03';
const NOT_DELETED = sql`NULL::text`;

interface Instant {
  /** As pg_snapshot prints it: the first open transaction, the first still to end, and those open between them. */
  transactions: string;
  /** Every commit that it shows is before this place in the log. Null if the server cannot give Cupel a log. */
  lsn: string | null;
  isStandby: boolean;
}

export class PostgresSnapshot implements Snapshot<PostgresTable> {
  readonly open: Snapshot['open'];
  readonly blindSpot: string | undefined;
  readonly position: string;
  readonly lsn: string | null;
  readonly #client: Client;
  readonly #firstUnended: number;
  readonly #running: Set<number>;

  /**
   * Leaves `client` in the snapshot's transaction, unless a table is `locked` or has `changed` since it was listed.
   * `control` stays outside that transaction, where `list` reads the catalog as it is now.
   */
  static async take(
    client: Client,
    control: Client,
    streams: PostgresStream[],
    list: () => Promise<PostgresTable[]>,
  ): Promise<PostgresSnapshot | 'locked' | 'changed'> {
    const others = async (): Promise<string[]> =>
      streams.some(({ settings }) => settings.cursor) ? openTransactions(control) : [];
    const before = await others();
    await client.execute(sql`BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY`);
    const instant = await client.selectOne<Instant>(
      sql`SELECT pg_current_snapshot()::text AS transactions, pg_is_in_recovery() AS "isStandby",
        CASE WHEN current_setting('wal_level') = 'logical' AND NOT pg_is_in_recovery() THEN pg_current_wal_insert_lsn()::text END AS lsn`,
    );
    const after = await others();
    // TRUNCATE and some forms of ALTER TABLE empty a table for older snapshots. These locks keep them off from now on,
    // and the catalog shows whether one came first.
    const hasLocks = await lockTables(client, streams);
    const now = new Map(hasLocks ? (await list()).map((table) => [table.oid, table]) : []);
    if (streams.every(({ table }) => isDeepStrictEqual(table, now.get(table.oid))))
      return new PostgresSnapshot(client, instant, { before, after });
    await client.execute(sql`ROLLBACK`);
    return hasLocks ? 'changed' : 'locked';
  }

  private constructor(client: Client, { transactions, lsn, isStandby }: Instant, open: Snapshot['open']) {
    const [first = '', unended = '', running = ''] = transactions.split(':');
    this.#client = client;
    this.open = open;
    this.blindSpot = isStandby ? 'a standby does not know the open transactions of its primary' : undefined;
    this.position = first;
    this.lsn = lsn;
    this.#firstUnended = shortId(unended);
    this.#running = new Set(running.split(',').filter(Boolean).map(shortId));
  }

  /** Whether it shows what a committed transaction wrote. */
  shows(transaction: number): boolean {
    return ((transaction - this.#firstUnended) | 0) < 0 && !this.#running.has(transaction);
  }

  async greatest({ table }: PostgresStream, column: PostgresColumn): Promise<string | null> {
    const name = ident(column.name);
    const isUsable = holdsTimes(column) ? sql`${name} <= now()` : sql`${name} < 'NaN'::numeric`;
    const { value } = await this.#client.selectOne<{ value: string | null }>(
      sql`SELECT max(${name})::text AS value FROM ${relationOf(table)} WHERE ${isUsable}`,
    );
    return value;
  }

  rows(stream: PostgresStream): Reader {
    return queryReader(this.#client, stream.fields, () => [selectRows(stream, [], sql`true`)]);
  }

  rowsSince(stream: PostgresStream, { column, from, lookbackMs, before }: Since<PostgresTable>): Reader {
    const name = ident(column.name);
    const lookback = lookbackMs > 0 ? sql`- ${`${lookbackMs} milliseconds`}::interval` : EMPTY;
    const isRecent =
      from === null ? sql`true` : sql`(${name} >= ${from}::${raw(column.type)} ${lookback} OR ${name} IS NULL)`;
    const isWanted = this.knowsWritesSince(stream, before)
      ? sql`${isRecent} AND age(xmin) <= age(${shortId(before.cursor!.position!)}::xid)`
      : isRecent;
    return this.#changes(stream, before, (isKnown) => [
      selectRows(stream, [NOT_DELETED], sql`${isWanted} AND ${isKnown}`),
    ]);
  }

  /** The rows that these keys have now, and a delete for each key that has none. */
  rowsOf(stream: PostgresStream, keys: Key[], before: StreamState): Reader {
    return this.#changes(stream, before, function* lookUp(isKnown) {
      for (let at = 0; at === 0 || at < keys.length; at += KEYS_A_QUERY)
        yield selectByKeys(stream, keys.slice(at, at + KEYS_A_QUERY), isKnown);
    });
  }

  /**
   * A partition may be attached with rows in it, of which neither the log nor a cursor tells. So new partitions are read
   * whole, and `queries` is given a condition for the rows of the others.
   */
  #changes(stream: PostgresStream, before: StreamState, queries: (isKnown: Sql) => Iterable<Sql>): Reader {
    const client = this.#client;
    const added = newPartitions(stream.table, before);
    return queryReader(client, [...stream.fields, DELETED], async function* all() {
      if (added.length === 0) return yield* queries(sql`true`);
      const bounds = await client.select<{ bound: string }>(
        sql`SELECT coalesce(pg_get_partition_constraintdef(oid), 'true') AS bound FROM unnest(${added}::oid[]) oid`,
      );
      const isNew = join(
        bounds.map(({ bound }) => sql`(${raw(bound)})`),
        ' OR ',
      );
      yield* queries(sql`(${isNew}) IS NOT TRUE`);
      yield selectRows(stream, [NOT_DELETED], isNew);
    });
  }

  /** A row names the transaction that wrote it, which spares reading again what a cursor looks back at. */
  knowsWritesSince({ table }: PostgresStream, { cursor }: StreamState): boolean {
    const distance = cursor?.position === undefined ? -1n : BigInt(this.position) - BigInt(cursor.position);
    return table.showsSystemColumns && distance >= 0n && distance <= COMPARABLE_IDS;
  }
}

export function newPartitions({ parts }: PostgresTable, before: StreamState): number[] {
  const known = new Set(before.storage);
  return parts.flatMap(({ oid, isLeaf, fact }) => (isLeaf && !known.has(fact) ? [oid] : []));
}

export function relationOf({ schema, name }: PostgresTable): Sql {
  return qualified([schema, name]);
}

function shortId(transaction: string): number {
  return Number(BigInt.asUintN(32, BigInt(transaction)));
}

/** Gives up soon. Waiting for one table while holding another could deadlock a transaction of the application's. */
async function lockTables(client: Client, streams: PostgresStream[]): Promise<boolean> {
  const locks = streams.map(({ table }) => sql`SELECT FROM ${relationOf(table)} LIMIT 0`);
  try {
    await client.execute(join([sql`SET LOCAL lock_timeout = '200ms'`, ...locks, sql`SET LOCAL lock_timeout = 0`], ';'));
    return true;
  } catch (error) {
    if (codeOf((error as Error).cause) === LOCK_NOT_AVAILABLE) return false;
    throw error;
  }
}

/** Any user may see the locks of others. A transaction has this one from its start, before it has written anything. */
async function openTransactions(client: Client): Promise<string[]> {
  const rows = await client.select<{ id: string }>(
    sql`SELECT virtualxid AS id FROM pg_locks JOIN pg_stat_activity USING (pid)
      WHERE locktype = 'virtualxid' AND granted AND datname = current_database() AND usesysid IS NOT NULL
        AND application_name <> current_setting('application_name')
      UNION SELECT 'prepared' FROM pg_prepared_xacts WHERE database = current_database()`,
  );
  return rows.map(({ id }) => id);
}

/** No lock of a reader's keeps a partition from being attached, and it would show rows that were never the table's. */
function isInListedPart({ parts, showsSystemColumns }: PostgresTable): Sql {
  if (parts[0]!.isLeaf || !showsSystemColumns) return sql`true`;
  return sql`_row.tableoid = ANY(${parts.map(({ oid }) => oid)}::oid[])`;
}

function selectRows({ table, columns }: PostgresStream, more: Sql[], isWanted: Sql): Sql {
  const cells = columns.map((column) => asText(ident(column.name), column));
  return sql`${selectCells([...cells, ...more])} FROM ${relationOf(table)} _row WHERE ${isInListedPart(table)} AND (${isWanted})`;
}

function selectByKeys({ table, columns }: PostgresStream, keys: Key[], isKnown: Sql): Sql {
  const split = keys.map((key) => key.split('\0'));
  const parts = table.key.map((name, index) => {
    const column = columns.find((one) => one.name === name)!;
    const alias = ident(`key ${index}`);
    const type = raw(column.arrays > 0 ? column.sourceType : column.base);
    const texts = sql`${split.map((cells) => cells[index])}::text[]`;
    // A domain over an enum has no operators.
    return { column, alias, texts, given: sql`_keys.${alias}::${type}`, stored: sql`_row.${ident(name)}::${type}` };
  });
  // Bronze tells records apart by their text, in which equal values such as 1.0 and 1.00 are two keys.
  const matches = parts.map(
    ({ column, given, stored }) =>
      sql`${stored} OPERATOR(${ident(column.operatorSchema)}.=) ${given} AND (${stored}::text COLLATE "C" = ${given}::text) IS TRUE`,
  );
  const isGone = sql`${parts[0]!.stored}::text IS NULL`;
  const cells = columns.map((column) =>
    asText(parts.find((part) => part.column === column)?.given ?? sql`_row.${ident(column.name)}`, column),
  );
  return sql`${selectCells([...cells, sql`CASE WHEN ${isGone} THEN 'true' END`])}
    FROM unnest(${join(parts.map(({ texts }) => texts))}) _keys(${join(parts.map(({ alias }) => alias))})
    LEFT JOIN ${relationOf(table)} _row ON ${join([...matches, isInListedPart(table)], ' AND ')} WHERE ${isGone} OR ${isKnown}`;
}
