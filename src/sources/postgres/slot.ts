// A replication slot keeps the source's log from the place that Cupel last confirmed.
import { millisecondsOf } from '../../definitions/duration.ts';
import { codeOf, CupelError } from '../../platform/errors.ts';
import { pause } from '../../platform/retry.ts';
import { ident, sql } from '../../sql/sql.ts';
import type { DatabaseSource } from '../database/dialect.ts';
import { timeoutOf } from '../database/settings.ts';
import type { Client } from './client.ts';

const POLL_MS = 50;
const LONGEST_BUSY_MS = 30_000;
const TIMED_OUT = /^(57014|55P03)$/;
const FAR_BEHIND_BYTES = 1 << 20;

export interface Slot {
  isActive: boolean;
  /** Whether it belongs to this database, and the server still has all its log. */
  isWhole: boolean;
  confirmed: string;
  /** How much of the log it holds back. */
  bytes: number;
  /** The server will remove some of that at its next checkpoint. */
  isAtRisk: boolean;
  /** The end of the log. */
  end: string;
}

export function parseLsn(text: string): bigint {
  const [high, low] = text.split('/');
  return (BigInt(`0x${high}`) << 32n) + BigInt(`0x${low}`);
}

export function printLsn(lsn: bigint): string {
  return `${(lsn >> 32n).toString(16)}/${BigInt.asUintN(32, lsn).toString(16)}`;
}

export async function findSlot(client: Client, name: string | undefined): Promise<Slot | undefined> {
  if (!name) return undefined;
  const [slot] = await client.select<Slot>(
    sql`SELECT active AS "isActive", confirmed_flush_lsn::text AS confirmed, wal_status = 'unreserved' AS "isAtRisk",
        (database = current_database() AND wal_status <> 'lost' AND confirmed_flush_lsn IS NOT NULL) IS TRUE AS "isWhole",
        coalesce(lsn - restart_lsn, 0)::float8 AS bytes, lsn::text AS "end"
      FROM pg_replication_slots, LATERAL (SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END) now(lsn)
      WHERE slot_name = ${name}`,
  );
  return slot;
}

/** The server may still be working for a worker that has died, and a slot serves one session at a time. */
export async function idleSlot(
  client: Client,
  name: string | undefined,
  signal: AbortSignal,
): Promise<Slot | undefined> {
  for (const start = Date.now(); Date.now() - start < LONGEST_BUSY_MS; await pause(POLL_MS, signal)) {
    const slot = await findSlot(client, name);
    if (!slot?.isActive) return slot;
  }
  throw new CupelError('source_unavailable', `Another session is using the replication slot ${name}.`);
}

export async function createSlot(client: Client, source: DatabaseSource, name: string): Promise<void> {
  await client
    .select(sql`SELECT pg_create_logical_replication_slot(${name}, 'pgoutput')`)
    .catch(async (error: Error) => {
      throw TIMED_OUT.test(codeOf(error.cause) ?? '') ? await heldUp(client, source) : error;
    });
}

/** Lets the server remove the log before `position`. */
export async function advanceSlot(client: Client, name: string, slot: Slot, position: string): Promise<void> {
  const advance = sql`SELECT pg_replication_slot_advance(${name}, ${position})`;
  await client.select(advance);
  // The first call frees only the log before the place that was confirmed last time.
  if (slot.bytes > FAR_BEHIND_BYTES) await client.select(advance);
}

export async function dropSlot(client: Client, name: string | undefined, signal: AbortSignal): Promise<void> {
  if (await idleSlot(client, name, signal)) await client.select(sql`SELECT pg_drop_replication_slot(${name})`);
}

export async function dropPublication(client: Client, name: string | undefined): Promise<void> {
  if (name) await client.execute(sql`DROP PUBLICATION IF EXISTS ${ident(name)}`);
}

/**
 * The log lacks what a transaction wrote before its table was followed. So a table's first snapshot must come after
 * every transaction that is writing now has ended.
 */
export async function awaitWriters(client: Client, source: DatabaseSource): Promise<void> {
  const { id } = await client.selectOne<{ id: string }>(sql`SELECT pg_current_xact_id()::text AS id`);
  const ended = sql`SELECT WHERE pg_snapshot_xmin(pg_current_snapshot()) > ${id}::xid8`;
  const deadline = Date.now() + millisecondsOf(timeoutOf(source.spec));
  while ((await client.select(ended)).length === 0) {
    if (Date.now() > deadline) throw await heldUp(client, source);
    await pause(POLL_MS, source.signal);
  }
}

async function heldUp(client: Client, { spec }: DatabaseSource): Promise<CupelError> {
  const [oldest] = await client.select<{ pid: number }>(
    sql`SELECT pid FROM pg_stat_activity WHERE backend_xid IS NOT NULL ORDER BY age(backend_xid) DESC LIMIT 1`,
  );
  return new CupelError(
    'source_refused',
    `To follow a table, Cupel must wait until the transactions that are writing have ended. One${oldest ? `, in process ${oldest.pid},` : ''} ` +
      `was still open after ${timeoutOf(spec)}. End it, or raise the source's \`timeout\`.`,
  );
}
