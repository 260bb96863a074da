import { type DestinationSpec, type Route, routesOf } from '../definitions/destination.ts';
import { withSecrets } from '../definitions/secrets.ts';
import type { Definitions } from '../definitions/store.ts';
import { groupBy } from '../platform/collections.ts';
import { selectOne, type Session, transaction } from '../platform/connection.ts';
import type { Database } from '../platform/database.ts';
import { CupelError, type Fault } from '../platform/errors.ts';
import { fingerprint } from '../platform/hash.ts';
import { relation } from '../sql/quote.ts';
import { readPublications } from '../warehouse/publications.ts';
import { keysChangedSince } from '../warehouse/publish/change-log.ts';
import type { Receipt, TableSnapshot } from './destination.ts';
import { destinationKindOf } from './registry.ts';

interface Holding {
  id: string;
  node: string | null;
  version: string | null;
  note: string | null;
}

export interface DeliveryOptions {
  signal: AbortSignal;
  /** Send every row, whatever the destination is known to hold. */
  reload: boolean;
  /** Called once it is clear that there is something to send. */
  onStart: () => void;
  /** Called inside the transaction that notes the delivery as done. */
  onDone: (session: Session, receipt: Receipt) => Promise<void>;
}

/** Brings one table of a destination to the published version. If it has that already, the destination is not contacted. */
export async function deliverTable(
  database: Database,
  stored: DestinationSpec,
  { table, node }: Route,
  { signal, reload, onStart, onDone }: DeliveryOptions,
): Promise<Receipt | 'unchanged' | 'unpublished'> {
  const spec = await withSecrets(database, stored);
  const address = addressOf(spec, table);
  return database.locked(
    [`deliver:${address}`],
    // Written on the session that holds the lock, so that a worker which has lost it goes no further.
    async (lock) => {
      const published = (await readPublications(lock)).get(node);
      if (!published) return 'unpublished';
      await lock.query(
        'INSERT INTO cupel.deliveries (address, id) VALUES ($1, gen_random_uuid()) ON CONFLICT DO NOTHING',
        [address],
      );
      const holding = await selectOne<Holding>(
        lock,
        'SELECT id, node, version, note FROM cupel.deliveries WHERE address = $1',
        [address],
      );
      const held = holding.node === node && !reload ? holding.version : null;
      if (held === published.version && holding.note === null) return 'unchanged';

      onStart();
      const receipt = await destinationKindOf(spec).tables!.deliver(spec, {
        table,
        id: holding.id,
        unfinished: holding.note ?? undefined,
        signal,
        read: (work) => readTable(database, node, held, work, signal),
        async begin(note, options) {
          await lock.query(
            'UPDATE cupel.deliveries SET note = $2, version = CASE WHEN NOT $3 THEN version END WHERE address = $1',
            [address, note, options.reload],
          );
        },
      });
      await transaction(lock, async () => {
        await lock.query(
          'UPDATE cupel.deliveries SET node = $2, version = $3, note = NULL, delivered_at = now() WHERE address = $1',
          [address, node, receipt.version],
        );
        await onDone(lock, receipt);
      });
      return receipt;
    },
    signal,
  );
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

function readTable<Result>(
  database: Database,
  node: string,
  held: string | null,
  work: (snapshot: TableSnapshot) => Promise<Result>,
  signal: AbortSignal,
): Promise<Result> {
  return database.transfer(
    (session) =>
      transaction(session, async () => {
        // The lock comes before the snapshot: to an earlier one, a table that has since been rewritten looks empty.
        await session.query(
          `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; LOCK ${relation(node)} IN ACCESS SHARE MODE`,
        );
        const publication = (await readPublications(session)).get(node);
        if (!publication) throw new CupelError('table_busy', `${node} was dropped during its delivery.`);
        const changedKeys = held === null ? undefined : keysChangedSince(publication, held);
        return work({ session, publication, changedKeys });
      }),
    signal,
  );
}
