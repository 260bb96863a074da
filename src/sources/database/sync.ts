// One read of a database. Every stream is brought to the same snapshot, however its changes are found.
import type { Reader } from '../../formats/rows/encoder.ts';
import { groupBy } from '../../platform/collections.ts';
import { CupelError } from '../../platform/errors.ts';
import { count, someOf } from '../../platform/wording.ts';
import type { ChangeStream, Loader, Summary } from '../source.ts';
import { advance, changesByCursor } from './cursor.ts';
import type { Connection, DatabaseSource, LogChanges, Snapshot, SyncedStream } from './dialect.ts';
import { driftOf, nameOf, stateOf, whyReadAgain } from './drift.ts';
import type { DatabaseCursor, StreamState } from './state.ts';
import { type Choice, chooseStreams } from './streams.ts';

const SNAPSHOT_TRIES = 10;
const WAYS = { log: 'by log', cursor: 'by cursor', full: 'in full' };

export async function syncDatabase(
  source: DatabaseSource,
  address: string,
  connection: Connection,
  load: Loader<DatabaseCursor>,
): Promise<Summary> {
  const { choice, snapshot } = await takeSnapshot(source, connection);
  const log = await connection.log?.read(
    choice.streams.filter(({ sync }) => sync === 'log'),
    snapshot,
  );
  const known = source.cursor?.streams ?? {};
  const states: Record<string, StreamState> = {};
  const readAgain: { table: string; reason: string }[] = [];

  const read = async (stream: SyncedStream): ReturnType<ChangeStream['read']> => {
    const { id, sync } = stream;
    const state = (states[id] = stateOf(stream));
    const mayGoOn = source.cursor?.address === address && source.streams.get(id)?.isSynced && !source.fullRefresh;
    const before = mayGoOn ? known[id] : undefined;
    if (sync === 'log') state.log = log!.factsOf(stream);
    if (sync === 'cursor') state.cursor = { column: stream.settings.cursor!, floor: null };
    const found = before && sync !== 'full' ? await changesOf(stream, before, state, snapshot, log) : { reason: '' };
    const isWhole = found !== undefined && 'reason' in found;
    if (sync === 'cursor') state.cursor = await advance(stream, snapshot, isWhole ? undefined : before?.cursor);
    if (!isWhole) {
      state.rows = { ...before!.rows };
      state.hasUnfitKey = before!.hasUnfitKey;
      return found && { changes: counted(found.changes, (rows) => (state.rows.changed += rows)) };
    }
    if (found.reason) readAgain.push({ table: state.table, reason: found.reason });
    return { all: counted(snapshot.rows(stream), (rows) => (state.rows.whole += rows)) };
  };

  const hasUnfitKey = (stream: SyncedStream): boolean | undefined =>
    (states[stream.id]!.hasUnfitKey ||= snapshot.hasUnfitKey?.(stream));

  await load({
    changes: choice.streams.map((stream) => ({
      ...describeStream(source, stream, () => !hasUnfitKey(stream)),
      read: () => read(stream),
    })),
    isSerial: true,
    checkpoint: async () => ({
      cursor: { address, streams: states, log: log?.state },
      // A declared stream that is missing was taken out of the definition.
      drift: Object.entries(known).flatMap(([id, before]) =>
        states[id] || (id === before.table && !source.spec.streams) ? driftOf(id, before, states[id]) : [],
      ),
    }),
    committed: async () => log?.confirm(),
  });
  const causes = [...groupBy(readAgain, ({ reason }) => reason)].map(
    ([reason, some]) => `Read whole, as ${reason}: ${someOf(some.map(({ table }) => table))}.`,
  );
  const keyless = choice.streams.filter(hasUnfitKey).map(({ table }) => nameOf(table));
  if (keyless.length > 0)
    causes.push(`Without a key in silver, as Postgres cannot hold one of theirs: ${someOf(keyless)}.`);
  return { message: [summarize(choice), ...causes].join(' ') };
}

function counted(read: Reader, add: (rows: number) => void): Reader {
  return async function* counting(encoder) {
    for await (const batch of read(encoder)) {
      add(batch.count);
      yield batch;
    }
  };
}

async function takeSnapshot(
  source: DatabaseSource,
  connection: Connection,
): Promise<{ choice: Choice; snapshot: Snapshot }> {
  for (let tries = 0; tries < SNAPSHOT_TRIES; tries++) {
    const tables = await connection.tables();
    await connection.log?.release();
    const choice = chooseStreams(source, connection, tables);
    await connection.log?.follow(choice.streams.filter(({ sync }) => sync === 'log'));
    const snapshot = await connection.snapshot(choice.streams);
    if (snapshot) return { choice, snapshot };
  }
  throw new CupelError('source_unavailable', 'Its tables were altered or truncated each time that a read began.');
}

async function changesOf(
  stream: SyncedStream,
  before: StreamState,
  now: StreamState,
  snapshot: Snapshot,
  log: LogChanges | undefined,
): ReturnType<LogChanges['of']> {
  const reason = whyReadAgain(before, now);
  if (reason) return { reason };
  return stream.sync === 'log' ? log!.of(stream, before) : changesByCursor(stream, snapshot, before);
}

/** `keepsKey` is asked once the stream has been read. */
export function describeStream(
  { spec }: DatabaseSource,
  stream: SyncedStream,
  keepsKey = (): boolean => true,
): Omit<ChangeStream, 'read'> {
  const { id, name, table, fields } = stream;
  return {
    ...(!spec.streams && { id }),
    name,
    fields,
    defaults: () => ({
      description: nameOf(table),
      ...(table.key.length > 0 &&
        keepsKey() && {
          keyFields: table.key.map((column) => fields.find(({ label }) => label === column)!),
        }),
      // Unlike a file, a snapshot cannot be cut short: what it lacks was deleted.
      gates: { allow_empty: true, max_shrink: '100%' },
      ...(spec.on_drift && { on_drift: spec.on_drift }),
    }),
  };
}

export function summarize({ streams, remarks }: Choice): string {
  const ways = [...groupBy(streams, ({ sync }) => sync)].map(
    ([sync, some]) => `${count(some.length, 'table')} ${WAYS[sync]}`,
  );
  return [`${ways.join(', ') || 'No tables'}.`, ...remarks].join(' ');
}
