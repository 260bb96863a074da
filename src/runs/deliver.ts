import PQueue from 'p-queue';
import { type Route, routesOf } from '../definitions/destination.ts';
import { readSnapshot, type Snapshot } from '../definitions/snapshot.ts';
import { deliverTable } from '../destinations/deliver-table.ts';
import { allFinished } from '../platform/collections.ts';
import { asCupelError } from '../platform/database-errors.ts';
import { type Event, raiseEvents } from '../warehouse/events.ts';
import { type Attempt, type Ending, localError, runError } from './attempt.ts';
import { planRun } from './plan.ts';
import { isRehearsal, type RunError, type RunRequest } from './schemas.ts';

const TABLES_AT_ONCE = 3;

/** Hands a refined run over to its third stage. If it has none, returns its ending. */
export async function queueDelivery(attempt: Attempt, refined: Ending): Promise<Ending | undefined> {
  const { database, queues, steps, request, id } = attempt;
  if (isRehearsal(request)) return refined;
  const routes = routesFor(await readSnapshot(database.catalog), request);
  if (routes.length === 0) return refined;
  if ((await database.catalog.run.findUniqueOrThrow({ where: { id } })).defer_delivery) {
    for (const route of routes) steps.set(stepOf(route), { status: 'skipped', message: 'Left to a later run.' });
    return refined;
  }
  await steps.flush();
  await queues.send('delivery', { run: id, refined });
  return undefined;
}

/**
 * A run's third stage: sends its destinations whatever they lack of what is published, whichever run published it.
 * So it follows a run that changed nothing too, or one in which some group was blocked.
 */
export async function deliver(attempt: Attempt, refined: Ending): Promise<Ending> {
  const { database, steps, signal, request, id } = attempt;
  const snapshot = await readSnapshot(database.catalog);
  const done = await database.catalog.step.findMany({ where: { run_id: id, status: 'succeeded' } });
  const routes = routesFor(snapshot, request).filter((route) => !done.some(({ node }) => node === stepOf(route)));

  const events: Event[] = [];
  const follow = async (route: Route & { isOwn: boolean }): Promise<RunError[]> => {
    const step = stepOf(route);
    const facts = { run_id: id, destination: route.destination, target: route.table, table: route.node };
    try {
      const outcome = await deliverTable(
        database,
        snapshot.definitions.destination.get(route.destination)!.spec,
        route,
        {
          signal,
          reload: route.isOwn && (request.full_refresh ?? false),
          onStart: () => steps.set(step, {}),
          onDone: (session, { rows }) =>
            raiseEvents(session, [{ type: 'delivery.succeeded', data: { ...facts, rows: rows.out } }]),
        },
      );
      if (typeof outcome === 'string') {
        const message = outcome === 'unchanged' ? 'Unchanged.' : `Waiting for the first publish of ${route.node}.`;
        steps.set(step, { status: 'skipped', message });
      } else {
        steps.set(step, { status: 'succeeded', rows: outcome.rows, message: outcome.message ?? null });
      }
      return [];
    } catch (thrown) {
      const message = `${route.path}: ${asCupelError(thrown).message}`;
      steps.set(step, signal.aborted ? { status: 'cancelled' } : { status: 'failed', message });
      const error = { ...runError(localError(attempt, thrown)), message };
      events.push({ type: 'delivery.failed', data: { ...facts, error } });
      return [error];
    }
  };
  const slots = new PQueue({ concurrency: TABLES_AT_ONCE });
  const errors = (await allFinished(routes.map((route) => slots.add(() => follow(route))))).flat();
  if (errors.length === 0) return refined;

  const all = refined.error ? [refined.error, ...errors] : errors;
  const { code } = refined.status === 'failed' ? all[0]! : errors[0]!;
  return { status: 'failed', error: { code, message: all.map(({ message }) => message).join('\n') }, events };
}

/** Every route of the destinations that take any of the run's own nodes. Other destinations are not its concern. */
function routesFor(snapshot: Snapshot, request: RunRequest): (Route & { isOwn: boolean })[] {
  const routes = routesOf(snapshot.definitions.destination.values());
  if (routes.length === 0) return [];
  const nodes = new Set(planRun(snapshot, request).groups.flatMap((group) => group.nodes.map(({ id }) => id)));
  const concerned = new Set(routes.filter(({ node }) => nodes.has(node)).map(({ destination }) => destination));
  return routes
    .filter(({ destination }) => concerned.has(destination))
    .map((route) => ({ ...route, isOwn: nodes.has(route.node) }));
}

function stepOf({ destination, table }: Route): string {
  return `destination.${destination}.${table}`;
}
