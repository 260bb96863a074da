import { millisecondsOf } from '../../definitions/duration.ts';
import { allFinished, sum } from '../../platform/collections.ts';
import type { Extraction } from '../source.ts';
import { type AirtableApi, Refusal } from './api.ts';
import { type AirtableRecord, PAGE_SIZE, type RecordReader } from './records.ts';
import { type AirtableTable, readSchema } from './schema.ts';
import { type AirtableSource, DEFAULTS } from './settings.ts';
import type { SyncState } from './state.ts';
import { createHook, type Hook, pollHook, removeHook, type TableEvents } from './webhook.ts';

/** Covers edits that become visible late. */
const OVERLAP_MS = 5 * 60_000;
/** Without it, a daily run would be a few seconds too early for a daily full pass. */
const NEARLY = 0.99;
const FEWEST_POLLS = 5;

/** How this sync learns what changed. */
export interface Survey {
  schema: AirtableTable[];
  startedAt: number;
  hook: Hook | undefined;
  method: { by: 'walk' } | { by: 'events'; events: Map<string, TableEvents> } | { by: 'time'; since: number };
  /** Why there is no hook, although one is wanted. */
  refusal?: Refusal;
}

/** What was read of one table. */
export interface Reading {
  /** Whether these are all its records, so that any other is gone. */
  isComplete: boolean;
  records: AirtableRecord[];
  deleted: string[];
}

/** Reads the schema and the change log. `remember` must store a state at once, so that no hook is lost or leaked. */
export async function survey(
  api: AirtableApi,
  spec: AirtableSource,
  state: SyncState,
  { fullRefresh, isRehearsal }: Pick<Extraction, 'fullRefresh' | 'isRehearsal'>,
  remember: (state: SyncState) => Promise<void>,
): Promise<Survey> {
  const { changes = DEFAULTS.changes, reconcile_every = DEFAULTS.reconcile_every } = spec;
  // A new hook knows nothing of the time before it, so a full pass is owed until one has landed.
  const replaceHook = async (): Promise<Pick<Survey, 'hook' | 'refusal' | 'method'>> => {
    if (isRehearsal) return { hook: state.hook, method: { by: 'walk' } };
    if (state.hook) await removeHook(api, state.hook);
    const made = changes === 'webhook' ? await createHook(api) : undefined;
    const found = made instanceof Refusal ? { hook: undefined, refusal: made } : { hook: made };
    await remember({ ...state, hook: found.hook, reconciledAt: undefined });
    return { ...found, method: { by: 'walk' } };
  };

  if (!state.hook && state.reconciledAt === undefined) {
    const [reading, replacing] = [readSchema(api), replaceHook()];
    await allFinished<unknown>([reading, replacing]);
    return { schema: await reading, startedAt: api.now(), ...(await replacing) };
  }

  const found = { schema: await readSchema(api), startedAt: api.now() };
  const isDue = fullRefresh || found.startedAt - (state.reconciledAt ?? 0) >= NEARLY * millisecondsOf(reconcile_every);
  if (!state.hook && !isDue && changes !== 'full')
    return { ...found, hook: undefined, method: { by: 'time', since: state.syncedAt! - OVERLAP_MS } };

  const fullPassCalls = sum(Object.values(state.tables).map(({ records }) => pagesOf(records)));
  const log =
    state.hook && changes === 'webhook'
      ? await pollHook(api, state.hook, Math.max(FEWEST_POLLS, fullPassCalls))
      : undefined;
  if (!log) return { ...found, ...(await replaceHook()) };
  return { ...found, hook: log.hook, method: isDue ? { by: 'walk' } : { by: 'events', events: log.events } };
}

/** Reads a table's changes, or all of it where that takes no more calls. `size` is missing if it must be walked. */
export async function readTable(
  reader: RecordReader,
  table: AirtableTable,
  method: Survey['method'],
  size: number | undefined,
  onProgress: (read: number) => void,
): Promise<Reading> {
  if (size !== undefined && method.by === 'time' && pagesOf(size) > 1)
    return { isComplete: false, records: await reader.changedSince(table, method.since), deleted: [] };

  if (size !== undefined && method.by === 'events') {
    const { isDeleted = new Map<string, boolean>(), needsWalk = false } = method.events.get(table.id) ?? {};
    const ids = [...isDeleted.keys()];
    const touched = ids.filter((id) => !isDeleted.get(id));
    // One that is touched but not found was deleted since, and the next poll will say so.
    if (!needsWalk && Math.ceil(touched.length / PAGE_SIZE) < pagesOf(size)) {
      const records = await reader.byId(table, touched);
      return { isComplete: false, records, deleted: ids.filter((id) => isDeleted.get(id)) };
    }
  }
  return { isComplete: true, records: await reader.all(table, onProgress), deleted: [] };
}

function pagesOf(records: number): number {
  return Math.max(1, Math.ceil(records / PAGE_SIZE));
}
