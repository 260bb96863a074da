import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { DELETED, type Field, type Reader } from '../../formats/rows/encoder.ts';
import { EMPTY, ident, join, type Sql, sql } from '../../sql/sql.ts';
import { holdsTimes } from '../database/cursor.ts';
import type { Since, Snapshot, TableStream } from '../database/dialect.ts';
import { nameOf } from '../database/drift.ts';
import { cellReader, fitsKey, selected } from './cells.ts';
import { type Client, errorNumberOf } from './client.ts';
import { openTransactions } from './innodb.ts';
import { type MysqlTable, relationOf } from './tables.ts';
import type { MysqlColumn } from './types.ts';

type MysqlStream = TableStream<MysqlTable>;

const NO_SUCH_TABLE = 1146;
const TABLE_WAS_REBUILT = 1412;
/** InnoDB lists its transactions anew only once nobody has asked for a tenth of a second. */
const TRANSACTIONS_CACHED_MS = 110;

/** Leaves `client` in the snapshot's transaction. Gives nothing if a table is no longer as it was listed. */
export async function takeSnapshot(
  client: Client,
  streams: MysqlStream[],
  list: () => Promise<MysqlTable[]>,
): Promise<Snapshot<MysqlTable> | undefined> {
  const hasCursor = streams.some(({ settings }) => settings.cursor);
  const before = hasCursor ? await openTransactions(client) : undefined;
  const blindSpot = hasCursor ? await findBlindSpot(client, before !== undefined) : undefined;
  await client.execute(sql`START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY`);
  if (!(await holdTables(client, streams, list))) return void (await client.execute(sql`ROLLBACK`));
  const after = before && (await setTimeout(TRANSACTIONS_CACHED_MS).then(() => openTransactions(client)));
  const unfit = new Set<string>();
  const read = (stream: MysqlStream, fields: Field[], where: Sql): Reader =>
    reader(client, stream, fields, where, () => unfit.add(stream.id));
  return {
    open: { before: before ?? [], after: after ?? [] },
    blindSpot,
    hasUnfitKey: ({ id }) => unfit.has(id),
    greatest: (stream, column) => greatest(client, stream, column),
    rows: (stream) => read(stream, stream.fields, EMPTY),
    rowsSince: (stream, since) => read(stream, [...stream.fields, DELETED], whereRecent(since)),
  };
}

async function findBlindSpot(client: Client, seesTransactions: boolean): Promise<string | undefined> {
  if (!seesTransactions) return 'a cursor of numbers needs the right PROCESS';
  // Asking for the state of replication would take another right.
  const flags = await client.select<[string, string]>(
    sql`SHOW GLOBAL VARIABLES WHERE Variable_name IN ('read_only', 'innodb_read_only')`,
  );
  return flags.some(([, value]) => value !== 'OFF')
    ? 'a replica does not know the open transactions of its primary'
    : undefined;
}

/** Once a transaction has read a table, nobody can truncate, alter or rename it. This tells whether one came first. */
async function holdTables(client: Client, streams: MysqlStream[], list: () => Promise<MysqlTable[]>): Promise<boolean> {
  try {
    // Only reading a row shows that a table is younger than the snapshot. In a view, that could take long.
    for (const { table } of streams)
      await client.execute(sql`SELECT 1 FROM ${relationOf(table)} LIMIT ${table.isView ? 0 : 1}`);
  } catch (error) {
    if ([NO_SUCH_TABLE, TABLE_WAS_REBUILT].includes(errorNumberOf(error) ?? 0)) return false;
    throw error;
  }
  const now = new Map((await list()).map((table) => [nameOf(table), table]));
  return streams.every(({ table }) => isDeepStrictEqual(table, now.get(nameOf(table))));
}

async function greatest(client: Client, { table }: MysqlStream, column: MysqlColumn): Promise<string | null> {
  const name = ident(column.name);
  // A DATETIME is most likely in UTC or in the server's zone. Adding to a date such as 2026-00-00 gives NULL.
  const local = sql`COALESCE(CONVERT_TZ(NOW(6), '+00:00', @@global.time_zone), NOW(6))`;
  const now = column.base === 'timestamp' ? sql`NOW(6)` : sql`LEAST(NOW(6), ${local})`;
  const isUsable = holdsTimes(column)
    ? sql`${name} <= ${now} AND ${name} >= '1970-01-02' AND ${name} + INTERVAL 1 SECOND IS NOT NULL`
    : sql`${name} IS NOT NULL`;
  const rows = await client.select<[string]>(
    sql`SELECT ${selected(column)} FROM ${relationOf(table)} WHERE ${isUsable} ORDER BY ${name} DESC LIMIT 1`,
  );
  return rows[0]?.[0] ?? null;
}

function whereRecent({ column, from, lookbackMs }: Since<MysqlTable>): Sql {
  if (from === null) return EMPTY;
  const name = ident(column.name);
  // Compared with text, a number would be rounded to a double.
  const scale = from.split('.')[1]?.length ?? 0;
  const isRecent = holdsTimes(column)
    ? sql`${name} >= CAST(${from} AS DATETIME(6)) - INTERVAL ${lookbackMs * 1000} MICROSECOND OR ${name} = '0000-00-00'`
    : sql`${name} >= CAST(${from} AS DECIMAL(65, ${scale}))`;
  return sql`WHERE ${isRecent} OR ${name} IS NULL`;
}

/** Any of the `fields` that come after the stream's columns are NULL. */
function reader(
  client: Client,
  { table, columns }: MysqlStream,
  fields: Field[],
  where: Sql,
  onUnfitKey: () => void,
): Reader {
  const query = sql`SELECT ${join(columns.map(selected))} FROM ${relationOf(table)} ${where}`;
  const readers = columns.map(cellReader);
  const key = fields.flatMap(({ identifies }, index) => (identifies ? [index] : []));
  return async function* read(encoder) {
    encoder.fields = fields;
    const row = fields.map((): string | null => null);
    let line = 0;
    const filled = client.stream(query, (cells) => {
      for (let index = 0; index < readers.length; index++) {
        const cell = cells[index];
        row[index] = cell ? readers[index]!(cell) : null;
      }
      if (!fitsKey(row, key)) onUnfitKey();
      encoder.addValues(++line, row);
      return encoder.isFull;
    });
    for await (const _batch of filled) yield encoder.take();
    yield encoder.take();
  };
}
