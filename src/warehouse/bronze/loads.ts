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
 * - `expired`: retention has removed its rows. Should its content return, it is landed again.
 */
type LoadStatus = 'pending' | 'current' | 'superseded' | 'removed' | 'discarded' | 'expired';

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
  /** `accepted` once published or restored; until then `blocked` if a check has failed on its rows. */
  verdict: 'accepted' | 'blocked' | null;
  /** Its file was not there at the last look. */
  gone: boolean;
  /** Discarded by a rollback. */
  held: boolean;
  /** The run that landed it. */
  run_id: string | null;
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

/** Oldest first, without those that have expired. */
export function loadStates(
  on: Queryable,
  source: string,
  only?: { stream: string; file: string },
): Promise<LoadState[]> {
  return select<LoadState>(
    on,
    `SELECT id, stream, file, sha256, settings, status, published, verdict, gone, held, run_id FROM audit.loads
     WHERE source = $1 AND status <> 'expired' AND ($2::text IS NULL OR (stream = $2 AND file = $3)) ORDER BY sequence, id`,
    [source, only?.stream, only?.file],
  );
}

const SELECT_LOADS =
  'SELECT id, source, stream, file, rows_read, rows_loaded, rows_quarantined, columns FROM audit.loads';

/** In the order of `ids`. */
export function loadsById(on: Queryable, ids: number[]): Promise<Load[]> {
  return select<Load>(
    on,
    `${SELECT_LOADS} JOIN unnest($1::integer[]) WITH ORDINALITY wanted(id, n) USING (id) ORDER BY n`,
    [ids],
  );
}

/** Oldest first, as of two rows with one key the later wins. A corrected version keeps the place of its file's first. */
export function currentLoads(on: Queryable, sources: string[]): Promise<Load[]> {
  return select<Load>(
    on,
    `${SELECT_LOADS}
     JOIN (SELECT id, min(id) OVER (PARTITION BY source, stream, file) AS place FROM audit.loads WHERE source = ANY($1)) places USING (id)
     WHERE status = 'current' ORDER BY interval_start NULLS FIRST, place`,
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

/** What a sighting changes of a load. One that is `promoted` becomes the latest version of its file. */
interface Decision extends Pick<LoadState, 'id' | 'status' | 'gone'> {
  promoted: boolean;
}

/** Decides which of one file's versions, oldest first, is current. */
function decide(versions: LoadState[], present: Set<number>, { modeOf, covers }: Partial<Sighting>): Decision[] {
  const seen = versions.find(({ id }) => present.has(id));
  const mode = !seen && (covers?.(versions[0]!) ?? true) ? modeOf?.(versions[0]!.stream) : undefined;
  const keepsRows = mode !== undefined && mode !== 'replace';
  // A published load is removed only under replace. If the mode has changed since, its rows must not go with the next run.
  let standing = versions.filter(
    ({ status, published }) =>
      status === 'current' || status === 'superseded' || (keepsRows && published && status === 'removed'),
  );
  const promoted = seen && seen.status !== 'discarded' && seen !== standing.at(-1) ? seen : undefined;
  if (promoted) standing = [...standing.filter((version) => version !== promoted), promoted];
  // Under replace the table mirrors the source. Otherwise a file's rows outlast it, unless taking it away mends a block.
  const removed = mode
    ? standing.splice(keepsRows ? standing.findLastIndex(({ verdict }) => verdict !== 'blocked') + 1 : 0)
    : [];

  return versions.flatMap((version) => {
    const rank = version === standing.at(-1) ? 'current' : 'superseded';
    const status = removed.includes(version) ? 'removed' : standing.includes(version) ? rank : version.status;
    const gone = seen ? false : mode !== undefined || version.gone;
    const isChanged = version === promoted || status !== version.status || gone !== version.gone;
    return isChanged ? [{ id: version.id, status, gone, promoted: version === promoted }] : [];
  });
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
    const present = new Set(sighting.present);
    const loads = await loadStates(session, source);
    // While a stream still offers what was rolled back, it must not lose what was restored in its place.
    const onHold = new Set(loads.filter(({ id, held }) => held && present.has(id)).map(({ stream }) => stream));
    const files = groupBy(loads, ({ stream, file }) => `${stream}\0${file}`);
    const decisions = [...files.values()].flatMap((versions) =>
      decide(versions, present, onHold.has(versions[0]!.stream) ? {} : sighting),
    );
    if (decisions.length === 0) return;
    await session.query(
      `UPDATE audit.loads SET status = decision.status, gone = decision.gone,
         sequence = CASE WHEN promoted THEN nextval('cupel.ticks') ELSE sequence END
       FROM jsonb_to_recordset($1) AS decision(id integer, status text, gone boolean, promoted boolean) WHERE loads.id = decision.id`,
      [JSON.stringify(decisions)],
    );
  });
}

/** Notes that a check failed on these loads' rows, so that taking their files away withdraws them. */
export async function markBlocked(on: Queryable, ids: number[]): Promise<void> {
  if (ids.length > 0)
    await on.query(`UPDATE audit.loads SET verdict = 'blocked' WHERE id = ANY($1) AND verdict IS NULL`, [ids]);
}

/** Notes which loads of each stream readers now see. */
export async function markPublished(
  on: Queryable,
  releases: { node: GraphNode; after: { loads: number[] } }[],
): Promise<void> {
  const streams = releases.flatMap(({ node, after }) =>
    node.layer === 'silver' ? [{ ...node.stream, loads: after.loads }] : [],
  );
  if (streams.length === 0) return;
  await on.query(
    `UPDATE audit.loads SET published = NOT published, verdict = 'accepted'
     FROM jsonb_to_recordset($1) AS built(source text, name text, loads integer[])
     WHERE (loads.source, loads.stream) = (built.source, built.name) AND published <> (id = ANY(built.loads))`,
    [JSON.stringify(streams)],
  );
}
