import type { Queryable } from '../../platform/connection.ts';
import type { Part } from './parts.ts';

/**
 * Withdraws the loads of sheets and zipped files that the new version of their file no longer has. Unlike a file that
 * leaves its folder, they were corrected away, so their rows go in every mode.
 */
export async function withdrawReplacedParts(on: Queryable, source: string, parts: Part[]): Promise<void> {
  const containers = parts.filter(({ sheet, path, container }) => sheet !== undefined || path !== container);
  if (containers.length === 0) return;
  await on.query(
    `UPDATE audit.loads SET status = 'removed'
     WHERE source = $1 AND status IN ('current', 'superseded') AND file <> ALL($2)
       AND substring(file FROM '(?i)^(.*?\\.(?:zip|xls[xm])(?:\\.gz)?)(?:/|$)') = ANY($3)`,
    [source, parts.map(({ path }) => path), containers.map(({ container }) => container)],
  );
}
