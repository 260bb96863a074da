import { observe, type Profile } from '../values/profile.ts';
import { type Batch, ROW_PREFIX, viewOf } from './row-encoder.ts';

/** Narrows each column's profile by the cells of a batch. A column that is known to be text costs nothing more. */
export function profileBatch({ rows, count }: Batch, profiles: Profile[]): void {
  const view = viewOf(rows);
  const width = profiles.length;
  const starts = new Int32Array(count * width);
  for (let row = 0, at = 0; row < count; row++) {
    at += ROW_PREFIX;
    for (let column = 0; column < width; column++) {
      starts[column * count + row] = at;
      at += 4 + Math.max(view.getInt32(at), 0);
    }
  }

  const cells = Buffer.allocUnsafe(rows.length + 4);
  const out = viewOf(cells);
  for (const [column, profile] of profiles.entries()) {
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
