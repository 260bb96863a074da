import { type Queryable, select, type Session, transaction } from '../../platform/connection.ts';
import { groupBy } from '../../platform/collections.ts';
import type { Mode } from '../../definitions/common.ts';
import type { GraphNode } from '../../definitions/nodes.ts';
import type { Profile } from '../values/profile.ts';

/**
 * - `pending`: landed, but the rest of its source has not.
 * - `current`: what silver is built from.
 * - `superseded`: there is a later version of its file.
 * - `removed`: its file has left the source.
 * - `discarded`: withdrawn on request.
 */
export type LoadStatus = 'pending' | 'current' | 'superseded' | 'removed' | 'discarded';

export interface LoadColumn extends Profile {
  /** In bronze. */
  name: string;
  /** As the source spelled it. */
  label: string;
}

/** What decides which loads are current. */
export interface LoadState {
  id: number;
  stream: string;
  file: string;
  sha256: string;
  settings: string;
  status: LoadStatus;
  /** Whether its rows are in the published tables. */
  published: boolean;
}

/** What a build needs to know of a load. */
export interface Load {
  id: number;
  source: string;
  stream: string;
  file: string;
  rows_read: number;
  rows_loaded: number;
  rows_quarantined: number;
  columns: LoadColumn[];
}

/** Held by whoever lands or settles a source's loads. */
export function landingLock(source: string): string {
  return `landing:${source}`;
}

/** Oldest first. */
export function loadStates(
  on: Queryable,
  source: string,
  only?: { stream: string; file: string },
): Promise<LoadState[]> {
  return select<LoadState>(
    on,
    `SELECT id, stream, file, sha256, settings, status, published FROM audit.loads
     WHERE source = $1 AND ($2::text IS NULL OR (stream = $2 AND file = $3)) ORDER BY sequence, id`,
    [source, only?.stream, only?.file],
  );
}

const SELECT_LOADS =
  'SELECT id, source, stream, file, rows_read, rows_loaded, rows_quarantined, columns FROM audit.loads';

/** In the order of `ids`. */
export function loadsById(on: Queryable, ids: number[]): Promise<Load[]> {
  return select<Load>(on, `${SELECT_LOADS} JOIN unnest($1::integer[]) WITH ORDINALITY wanted(id, n) USING (id) ORDER BY n`, [ids]);
}

/** Oldest first, so that of two rows with one key the later one wins. */
export function currentLoads(on: Queryable, sources: string[]): Promise<Load[]> {
  return select<Load>(
    on,
    `${SELECT_LOADS} WHERE source = ANY($1) AND status = 'current' ORDER BY interval_start NULLS FIRST, sequence`,
    [sources],
  );
}

/** What a look at a source found. */
export interface Sighting {
  /** The loads whose content is there now, in order. */
  present: number[];
  /** Given if the look was complete, so that a file without such a load has left. */
  modeOf?: (stream: string) => Mode;
  /** Narrows a complete look to some loads, such as those of one dated folder. The others cannot have left. */
  covers?: (load: LoadState) => boolean;
}

/** Decides which load is current for each file. `loads` are oldest first; `promoted` move to the end of that order. */
export function decideStatuses(
  loads: LoadState[],
  { present, modeOf, covers }: Sighting,
): { statuses: Map<number, LoadStatus>; promoted: number[] } {
  const isPresent = new Set(present);
  const statuses = new Map<number, LoadStatus>();
  const promoted = new Set<number>();

  for (const versions of groupBy(loads, ({ stream, file }) => `${stream}\0${file}`).values()) {
    const seen = versions.find(({ id }) => isPresent.has(id));
    let standing = versions.filter(({ status }) => status === 'current' || status === 'superseded');
    if (seen && seen.status !== 'discarded' && seen !== standing.at(-1)) {
      standing = [...standing.filter((version) => version !== seen), seen];
      promoted.add(seen.id);
    }
    if (!seen && modeOf && (covers?.(versions[0]!) ?? true)) {
      // Under replace the table mirrors the folder. Otherwise, what was published stays when its file leaves.
      const kept =
        modeOf(versions[0]!.stream) === 'replace' ? 0 : standing.findLastIndex((version) => version.published) + 1;
      for (const { id } of standing.splice(kept)) statuses.set(id, 'removed');
    }
    for (const version of standing) statuses.set(version.id, version === standing.at(-1) ? 'current' : 'superseded');
  }

  for (const { id, status } of loads) if (statuses.get(id) === status && !promoted.has(id)) statuses.delete(id);
  return { statuses, promoted: present.filter((id) => promoted.has(id)) };
}

/** Brings a source's loads in line with a sighting, all at once. `session` holds the source's landing lock. */
export async function settleLoads(
  session: Session,
  source: string,
  sighting: Sighting,
  before?: () => Promise<unknown>,
): Promise<void> {
  await transaction(session, async () => {
    await before?.();
    const { statuses, promoted } = decideStatuses(await loadStates(session, source), sighting);
    if (statuses.size === 0) return;
    await session.query(
      `UPDATE audit.loads SET status = changed.status, sequence = coalesce(promoted.sequence, loads.sequence)
       FROM unnest($1::int[], $2::text[]) changed(id, status)
       LEFT JOIN (SELECT id, nextval('cupel.ticks') AS sequence FROM unnest($3::int[]) id) promoted USING (id)
       WHERE loads.id = changed.id`,
      [[...statuses.keys()], [...statuses.values()], promoted],
    );
  });
}

/** Notes which loads of each stream readers now see. */
export async function markPublished(on: Queryable, releases: { node: GraphNode; after: { loads: number[] } }[]): Promise<void> {
  const streams = releases.flatMap(({ node, after }) => (node.layer === 'silver' ? [{ ...node.stream, loads: after.loads }] : []));
  if (streams.length === 0) return;
  await on.query(
    `UPDATE audit.loads SET published = NOT published
     FROM jsonb_to_recordset($1) AS built(source text, name text, loads integer[])
     WHERE (loads.source, loads.stream) = (built.source, built.name) AND published <> (id = ANY(built.loads))`,
    [JSON.stringify(streams)],
  );
}
