import { countMagnitudes } from '../monitors/magnitudes.ts';
import { observe, type Profile } from '../values/profile.ts';
import { type Batch, ROW_PREFIX, viewOf } from './row-encoder.ts';

// Shared by all calls, none of which waits. Fresh memory for each batch costs more than the profiling does.
let starts = new Int32Array(0);
let cells = Buffer.alloc(0);

/** Narrows each column's profile by the cells of a batch. A column that is known to be text costs next to nothing. */
export function profileBatch({ rows, count }: Batch, profiles: Profile[]): void {
  const view = viewOf(rows);
  const width = profiles.length;
  if (starts.length < count * width) starts = new Int32Array(2 * count * width);
  if (cells.length <= rows.length) cells = Buffer.allocUnsafeSlow(2 * rows.length + 1);
  const empty = new Int32Array(width);
  for (let row = 0, at = 0; row < count; row++) {
    at += ROW_PREFIX;
    for (let column = 0; column < width; column++) {
      starts[column * count + row] = at;
      const length = view.getInt32(at);
      at += 4;
      if (length > 0) at += length;
      else empty[column]!++;
    }
  }

  const out = viewOf(cells);
  for (const [column, profile] of profiles.entries()) {
    profile.empty = (profile.empty ?? 0) + empty[column]!;
    // One bad cell makes a column text to the profile, but not to a table in which it is already a number.
    countMagnitudes((profile.magnitudes ??= {}), rows, view, starts.subarray(column * count, (column + 1) * count));
    if (profile.fits.length === 0) continue;
    let end = 0;
    cells[end++] = 0;
    for (let row = 0; row < count; row++) {
      let from = starts[column * count + row]! + 4;
      const to = from + view.getInt32(from - 4);
      if (to < from) continue;
      for (; from + 4 <= to; from += 4, end += 4) out.setInt32(end, view.getInt32(from, true), true);
      for (; from < to; from++) cells[end++] = rows[from]!;
      cells[end++] = 0;
    }
    observe(profile, cells.toString('utf8', 0, end));
  }
}
