import type { Queryable } from '../../platform/connection.ts';
import { type LoadState, loadStates } from '../../warehouse/bronze/loads.ts';
import { isInner, type Part } from './parts.ts';

const CONTAINER = /^.*?\.(?:zip|xls[xm])(?:\.gz)?(?=\/|$)/i;

/**
 * Picks the loads of sheets and zipped files that the new version of their file no longer has. Unlike a file that
 * leaves its folder, they were corrected away, so their rows go in every mode.
 */
export function replacedBy(parts: Part[]): (load: LoadState) => boolean {
  const containers = new Set(parts.filter(isInner).map(({ container }) => container));
  const paths = new Set(parts.map(({ path }) => path));
  return ({ file }) => containers.has(CONTAINER.exec(file)?.[0] ?? '') && !paths.has(file);
}

export async function withdraw(on: Queryable, source: string, isReplaced: (load: LoadState) => boolean): Promise<void> {
  const ids = (await loadStates(on, source)).filter(isReplaced).map(({ id }) => id);
  if (ids.length > 0)
    await on.query(
      `UPDATE audit.loads SET status = 'removed' WHERE id = ANY($1) AND status IN ('current', 'superseded')`,
      [ids],
    );
}
