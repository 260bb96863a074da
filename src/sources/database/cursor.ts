// Reading by a cursor column. A row gets its stamp when it is written but shows only when it is committed, so the
// greatest stamp of a snapshot becomes the floor of later reads only once every transaction of that time has ended.
import { millisecondsOf } from '../../definitions/duration.ts';
import type { Reader } from '../../formats/rows/encoder.ts';
import { CupelError } from '../../platform/errors.ts';
import { suggestion } from '../../platform/wording.ts';
import type { Column, Snapshot, TableStream } from './dialect.ts';
import type { CursorState, StreamState } from './state.ts';

export function holdsTimes({ type }: Column): boolean {
  return /^(date|timestamp(tz)?(\(\d\))?)$/.test(type);
}

export function cursorColumn({ name, table, columns, settings }: TableStream): Column {
  const refusal = (problem: string): CupelError => new CupelError('source_refused', `The stream ${name} ${problem}`);
  const column = columns.find((one) => one.name === settings.cursor);
  const names = columns.map((one) => one.name);
  if (!column)
    throw refusal(`has no column "${settings.cursor}" for its cursor. ${suggestion(settings.cursor!, names)}`);
  if (!holdsTimes(column) && !/^(smallint|integer|bigint|numeric(\(.*\))?)$/.test(column.type))
    throw refusal(`needs a cursor of times or numbers, but ${column.name} is ${column.sourceType}.`);
  if (table.key.length === 0)
    throw refusal('has no key, so a changed row could not replace its old one. Add a primary key, or use sync: full.');
  return column;
}

/** Times can look back for the rows of a transaction that is not known. With numbers, no stamp is ever safe to pass. */
function whyNoFloor(column: Column, { blindSpot }: Snapshot): string | undefined {
  return holdsTimes(column) ? undefined : blindSpot;
}

/** The rows that may have changed since `before`, or the `reason` why the cursor cannot tell. */
export function changesByCursor(
  stream: TableStream,
  snapshot: Snapshot,
  before: StreamState,
): { changes: Reader } | { reason: string } {
  const column = cursorColumn(stream);
  const reason = whyNoFloor(column, snapshot);
  if (reason && !snapshot.knowsWritesSince?.(stream, before)) return { reason };
  const lookbackMs = holdsTimes(column) ? millisecondsOf(stream.settings.lookback ?? '1h') : 0;
  return { changes: snapshot.rowsSince(stream, { column, from: before.cursor!.floor, lookbackMs, before }) };
}

/** The state once `snapshot` has been read: from the floor of `before`, or else whole. */
export async function advance(stream: TableStream, snapshot: Snapshot, before?: CursorState): Promise<CursorState> {
  const column = cursorColumn(stream);
  const { open, position } = snapshot;
  const state = { column: column.name, floor: before?.floor ?? null, position };
  if (whyNoFloor(column, snapshot)) return state;
  if (before?.next?.open.some((id) => open.before.includes(id))) return { ...state, next: before.next };
  const value = await snapshot.greatest(stream, column);
  // The lookback covers a transaction that was so short that neither list has it.
  if (holdsTimes(column) && open.before.length + open.after.length === 0) return { ...state, floor: value };
  return { ...state, floor: before?.next?.value ?? state.floor, next: { value, open: open.after } };
}
