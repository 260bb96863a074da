import { Clusters } from '../build/engine/cluster.ts';
import { readDefinitions, withSecrets } from '../catalog/definitions.ts';
import { readPublications } from '../catalog/publications.ts';
import type { Definitions } from '../definitions/definitions.ts';
import { type DestinationSpec, type Route, routesOf } from '../definitions/destination.ts';
import type { Publication } from '../plan/published.ts';
import { groupBy, unique } from '../platform/collections.ts';
import { CupelError, type Fault } from '../platform/errors.ts';
import { fingerprint } from '../platform/hash.ts';
import { execute, select, type Session, transaction, write } from '../postgres/connection.ts';
import type { Database } from '../postgres/database.ts';
import type { Column } from '../sql/column.ts';
import { json, relation, sql } from '../sql/sql.ts';
import type { Delivery, Receipt, TableSnapshot } from './destination.ts';
import { destinationKindOf } from './registry.ts';
import { rowsToDeliver } from './snapshots.ts';

/** What a destination's table is known to hold: its row of cupel.deliveries. */
interface TableState {
  route: Route;
  table: string;
  address: string;
  id: string;
  /** Null if the table must be sent in full. */
  version: string | null;
  isReload: boolean;
  note: string | null;
  columns: Column[];
}

type SyncStatus = 'behind' | 'unchanged' | 'unpublished';

export interface DeliveryOptions {
  signal: AbortSignal;
  /** Whether to send every row, whatever the destination is known to hold. */
  reload: (route: Route) => boolean;
  /** Called for each table before anything is sent. */
  onStatus: (route: Route, status: SyncStatus) => void;
  /** Called inside the transaction that records the delivery. */
  onDone: (session: Session, receipts: Map<Route, Receipt>) => Promise<void>;
}

/** Another table of the group was published after the delivery had chosen which ones to send. */
class PublishedMeanwhile extends Error {}

/**
 * Brings tables of one destination to their published versions, all at one instant or not at all, and returns the
 * receipts of those that were behind. If none is, the destination is not contacted.
 */
export async function deliverGroup(
  database: Database,
  stored: DestinationSpec,
  routes: Route[],
  options: DeliveryOptions,
): Promise<Map<Route, Receipt>> {
  const spec = await withSecrets(database, stored);
  const locks = routes.map(({ table }) => `deliver:${addressOf(spec, table)}`);
  const send = async (lock: Session): Promise<Map<Route, Receipt>> => {
    // Each round has more tables to send than the one before, so this ends.
    for (;;) {
      try {
        return await sendWhatIsBehind(database, lock, spec, routes, options);
      } catch (error) {
        if (!(error instanceof PublishedMeanwhile)) throw error;
      }
    }
  };
  return database.locked(locks, send, options.signal);
}

/** Progress is recorded on `lock`, the session that holds the locks, so a worker that has lost them fails. */
async function sendWhatIsBehind(
  database: Database,
  lock: Session,
  spec: DestinationSpec,
  routes: Route[],
  { signal, reload, onStatus, onDone }: DeliveryOptions,
): Promise<Map<Route, Receipt>> {
  const published = await readPublications(lock);
  const states = await readStates(lock, spec, routes, reload);
  for (const state of states) onStatus(state.route, syncStatusOf(state, published));
  const behind = states.filter((state) => syncStatusOf(state, published) === 'behind');
  if (behind.length === 0) return new Map();

  const clusters = new Clusters(database, await readDefinitions(database.catalog), { signal });
  const local = behind.map(({ route }) => route.node).filter((node) => !published.get(node)!.shape.engine);
  let snapshots: TableSnapshot[] = [];
  const read: Delivery['read'] = (work) =>
    database.transfer(
      (session) => readTables(session, clusters, { all: states, behind, local }, (found) => work((snapshots = found))),
      signal,
    );
  const receipts = await destinationKindOf(spec).tables!.deliver(spec, {
    tables: behind,
    unfinished: unique(behind.flatMap(({ note }) => note ?? [])),
    signal,
    read,
    async begin(note, reloaded) {
      await write(
        lock,
        sql`UPDATE cupel.deliveries SET note = ${note}, version = CASE WHEN id <> ALL(${reloaded}) THEN version END
          WHERE address = ANY(${behind.map(({ address }) => address)})`,
      );
    },
    confirm: () => execute(lock, sql`SELECT`),
  });
  const byRoute = new Map(behind.map(({ route }, index) => [route, receipts[index]!]));
  const sent = snapshots.map(({ publication: { node, version, shape } }, index) => ({
    address: behind[index]!.address,
    node,
    version,
    columns: shape.columns,
  }));
  await transaction(lock, async () => {
    await write(
      lock,
      sql`UPDATE cupel.deliveries SET node = sent.node, version = sent.version, columns = sent.columns, note = NULL, delivered_at = now()
        FROM jsonb_populate_recordset(NULL::cupel.deliveries, ${json(sent)}) sent WHERE deliveries.address = sent.address`,
    );
    await onDone(lock, byRoute);
  });
  return byRoute;
}

async function readStates(
  lock: Session,
  spec: DestinationSpec,
  routes: Route[],
  reload: DeliveryOptions['reload'],
): Promise<TableState[]> {
  const addresses = routes.map(({ table }) => addressOf(spec, table));
  await write(
    lock,
    sql`INSERT INTO cupel.deliveries (address, id) SELECT unnest(${addresses}::text[]), gen_random_uuid() ON CONFLICT DO NOTHING`,
  );
  const rows = await select<Omit<TableState, 'route' | 'table' | 'isReload'> & { node: string | null }>(
    lock,
    sql`SELECT address, id, node, version, note, columns FROM cupel.deliveries WHERE address = ANY(${addresses})`,
  );
  return routes.map((route, index) => {
    const { node, version, ...row } = rows.find(({ address }) => address === addresses[index])!;
    const isReload = reload(route);
    return { ...row, route, table: route.table, isReload, version: node === route.node && !isReload ? version : null };
  });
}

function syncStatusOf({ route, version, note }: TableState, published: Map<string, Publication>): SyncStatus {
  const publication = published.get(route.node);
  if (!publication) return 'unpublished';
  return version === publication.version && note === null ? 'unchanged' : 'behind';
}

/** `local` are the nodes of `behind` that are in Postgres. */
function readTables<Result>(
  session: Session,
  clusters: Clusters,
  { all, behind, local }: { all: TableState[]; behind: TableState[]; local: string[] },
  work: (snapshots: TableSnapshot[]) => Promise<Result>,
): Promise<Result> {
  return transaction(session, async () => {
    // Lock before taking the snapshot: to an older snapshot, a table that was rewritten since looks empty.
    await execute(
      session,
      sql`SET TRANSACTION ISOLATION LEVEL REPEATABLE READ`,
      ...local.map((node) => sql`LOCK ${relation(node)} IN ACCESS SHARE MODE`),
    );
    const published = await readPublications(session);
    if (all.some((state) => !behind.includes(state) && syncStatusOf(state, published) === 'behind'))
      throw new PublishedMeanwhile();
    return work(
      behind.map((state) => {
        const { node } = state.route;
        const publication = published.get(node);
        if (!publication) throw new CupelError('table_busy', `${node} was dropped during its delivery.`);
        return {
          session,
          ...rowsToDeliver(session, clusters, publication, heldBy(state)),
          deliveredColumns: state.columns,
        };
      }),
    );
  });
}

function heldBy({ version, isReload }: TableState): { version: string } | { whyUnknown: string } {
  if (isReload) return { whyUnknown: 'The run asked for a full refresh.' };
  return version === null ? { whyUnknown: 'The destination holds no known version of it.' } : { version };
}

/** Two routes to one table would overwrite each other in every run. */
export function clashingRoutes({ destination }: Definitions): Fault[] {
  const byAddress = groupBy(routesOf(destination.values()), (route) =>
    addressOf(destination.get(route.destination)!.spec, route.table),
  );
  return [...byAddress.values()].flatMap(([first, ...others]) =>
    others.map(({ path }) => ({ path, message: `${first!.path} is the same table. Choose another name.` })),
  );
}

function addressOf(spec: DestinationSpec, table: string): string {
  return fingerprint(spec.kind, destinationKindOf(spec).tables!.addressOf(spec, table));
}
