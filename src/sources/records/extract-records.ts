import { type Interval, modeOf } from '../../definitions/common.ts';
import type { StreamRef } from '../../definitions/nodes.ts';
import type { TableSpec } from '../../definitions/table.ts';
import { allFinished } from '../../platform/collections.ts';
import { type Queryable, select } from '../../platform/connection.ts';
import { CupelError } from '../../platform/errors.ts';
import { type LoadState, loadStates, settleLoads } from '../../warehouse/bronze/loads.ts';
import type { Reader } from '../../warehouse/bronze/row-encoder.ts';
import { bronzeTable, openStreams, setStreamDefaults } from '../../warehouse/bronze/streams.ts';
import { LATER_IS_LOADED, laterLoads } from '../intervals.ts';
import type { Extraction, SourceContext, StreamResult } from '../source.ts';
import { landRecords, type RecordLoad } from './land-records.ts';

/** A stream of which each run reads one load: an interval's records, or all of them. */
export interface RecordStream {
  name: string;
  interval: Interval | undefined;
  read: Reader;
  /** Its table's settings, asked for once it has been read. Without an answer, the earlier one stands. */
  defaults(stream: StreamRef): Promise<Omit<TableSpec, 'from'> | undefined>;
  apiCalls?(): number;
}

/** Lands each stream's load unless it has been seen before, then makes them all current at once. */
export async function extractRecords(
  context: SourceContext,
  extraction: Extraction,
  wanted: RecordStream[],
): Promise<void> {
  const { database, source } = context;
  const streams = await openStreams(
    database,
    source,
    wanted.map(({ name }) => name),
  );
  const known = await loadStates(extraction.session, source.name);
  const present: number[] = [];

  async function visit(
    stream: StreamRef,
    records: RecordStream,
    onProgress: (rows: number) => void,
  ): Promise<StreamResult> {
    const { interval, read } = records;
    const later = await laterLoads(database.pool, stream, interval);
    present.push(...later);
    if (later.length > 0) return { message: LATER_IS_LOADED };
    if (interval && stream.mode === 'append') await refuseOverlap(database.pool, stream, interval);

    const own = known.filter((load) => load.stream === stream.name);
    // Only a step that succeeded has also stored the stream's defaults.
    const tried = extraction.earlierTries.get(bronzeTable(stream));
    if (tried?.status === 'succeeded' && own.at(-1)?.run_id === extraction.runId) {
      present.push(own.at(-1)!.id);
      return { rows: tried.rows, message: 'Landed by an earlier attempt' };
    }
    const load = { stream, interval, read, onProgress, ...identify(stream, interval, extraction.runId, own) };
    const landed = await landRecords(context, extraction, load);
    const defaults = await records.defaults(stream);
    if (defaults) await setStreamDefaults(database.pool, stream, defaults);
    present.push(landed.id);
    if ('read' in landed) {
      const { read: rowsRead, loaded, quarantined } = landed;
      return { rows: { read: rowsRead, out: loaded, quarantined, api_calls: records.apiCalls?.() } };
    }
    const isDiscarded = own.some(({ id, status }) => id === landed.id && status === 'discarded');
    return { message: `The same records as load ${landed.id}${isDiscarded ? ', which is discarded' : ''}` };
  }

  await allFinished(
    streams.map((stream, index) =>
      extraction.step(bronzeTable(stream), (progress) => visit(stream, wanted[index]!, progress)),
    ),
  );
  // One interval says nothing of the others, unless it is to replace them.
  const partial = streams.filter(({ mode }, index) => wanted[index]!.interval && mode !== 'replace');
  await settleLoads(extraction.session, source.name, {
    present,
    modeOf: (stream) => modeOf(source.spec, stream),
    covers: (load) => !partial.some(({ name }) => name === load.stream),
  });
}

/** A load supersedes the earlier ones of its name. So a whole read that only adds to its table gets a new name. */
function identify(
  { mode }: StreamRef,
  interval: Interval | undefined,
  runId: string,
  known: LoadState[],
): Pick<RecordLoad, 'file' | 'earlier'> {
  if (interval) return { file: nameOf(interval) };
  if (mode === 'replace') return { file: 'all' };
  const file = `all, in run ${runId}`;
  const current = known.filter(({ status }) => status === 'current');
  // A blocked load is withdrawn once the source no longer gives it. Any other stays, and only a later one outranks it.
  const latest = [current.findLast(({ verdict }) => verdict !== 'blocked'), current.at(-1)];
  return {
    file,
    earlier: known.filter((load) => latest.includes(load) || load.file === file || load.status === 'discarded'),
  };
}

function nameOf({ start, end }: Interval): string {
  return `${start.toISOString()}/${end.toISOString()}`.replaceAll('.000Z', 'Z');
}

async function refuseOverlap(on: Queryable, stream: StreamRef, interval: Interval): Promise<void> {
  const [other] = await select<{ id: number; file: string }>(
    on,
    `SELECT id, file FROM audit.loads WHERE source = $1 AND stream = $2 AND status = 'current'
       AND interval_start < $4 AND interval_end > $3 AND (interval_start, interval_end) <> ($3, $4) LIMIT 1`,
    [stream.source, stream.name, interval.start, interval.end],
  );
  if (!other) return;
  throw new CupelError(
    'invalid_request',
    `The interval ${nameOf(interval)} overlaps ${other.file}, so appending it would repeat rows. Run that very interval, discard its load ${other.id}, or use mode merge.`,
  );
}
