import type { EngineResult } from '../build/candidate.ts';
import { type ChangeCounts, type ChangeSet, isEmpty } from '../build/changes/change-set.ts';
import type { HiddenTable } from '../build/incremental/hidden.ts';
import type { GraphNode } from '../definitions/nodes.ts';
import { type Publication, publishedInPlace } from '../plan/published.ts';

/** A node that was built and passed its checks, and is ready to be published. */
export interface Release {
  node: GraphNode;
  before: Publication | undefined;
  after: Publication;
  /** Only of a table that is already published as a table. */
  changes: ChangeSet | undefined;
  hidden?: HiddenTable[] | undefined;
  /** Of a table on an engine. */
  remote?: EngineResult | undefined;
}

/** Whether the candidate itself becomes the published table, by a move into its schema. */
export function isMovedIn({ after, changes }: Release): boolean {
  return after.shape.kind === 'table' && !changes && !after.shape.engine;
}

/** The releases as Postgres sees them. To it, a node that comes from an engine is new. */
export function inPostgres(releases: Release[]): Release[] {
  return releases
    .filter(({ remote }) => !remote)
    .map((release) => ({ ...release, before: publishedInPlace(release.node, release.before) }));
}

/** How many rows a table's release writes. */
export function rowsWritten({ after, changes, remote }: Release): ChangeCounts {
  const { inserted, updated, deleted } = changes ??
    remote?.changes ?? { inserted: after.rows ?? 0, updated: 0, deleted: 0 };
  return { inserted, updated, deleted };
}

/** Whether a published table is to stay exactly as it is. */
export function cameOutTheSame({ changes, remote }: Partial<Pick<Release, 'changes' | 'remote'>>): boolean {
  return changes ? isEmpty(changes) : remote?.changes?.batches.length === 0;
}
