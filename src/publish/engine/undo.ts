import type { EngineResult } from '../../build/candidate.ts';
import type { Clusters } from '../../build/engine/cluster.ts';
import { compareOnEngine } from '../../build/engine/compare.ts';
import { jobOf } from '../../build/engine/job.ts';
import { layoutOf, publishedRemote, publishedRows } from '../../build/engine/layout.ts';
import type { GraphNode } from '../../definitions/nodes.ts';
import type { Publication, Shape } from '../../plan/published.ts';
import { sql } from '../../sql/sql.ts';

/** The changes that take a table on an engine back to the `earlier` version, which is the one before `current` or the same. */
export async function undoOnEngine(
  clusters: Clusters,
  node: GraphNode,
  current: Publication,
  earlier: Publication,
): Promise<EngineResult> {
  const { name, table } = current.shape.engine!;
  const job = await jobOf(clusters.get(name), node, layoutOf(current.shape));
  const isNewer = sql`_from > ${BigInt(earlier.version)}`;
  const found = await compareOnEngine(job, {
    before: sql`${publishedRows(current)} AND ${isNewer}`,
    after: sql`${publishedRows(earlier)} AND _to <= ${BigInt(current.version)}`,
    hasQuarantine: true,
  });
  // Older copies of a repeated row were not compared, so they must stay.
  const closings = found.closings.map(({ among, goes }) => ({ among: sql`${isNewer} AND ${among}`, goes }));
  const keys = { areAdded: found.inserted > 0, areRemoved: found.deleted > 0 };
  return { job, table, changes: { ...found, closings }, readable: { ...publishedRemote(earlier), keys } };
}

/** The earlier shape. If the run had read new rows from a source on an engine, it remembers not to read them again. */
export function restoredShape(current: Publication, earlier: Publication): Shape {
  const [now, then] = [current.shape.engine, earlier.shape.engine];
  if (!now || !then || current.version === earlier.version) return earlier.shape;
  const hasRead = now.snapshot ? now.snapshot !== then.snapshot : current.definition === earlier.definition;
  return hasRead ? { ...earlier.shape, engine: { ...then, undone: { snapshot: now.snapshot } } } : earlier.shape;
}
