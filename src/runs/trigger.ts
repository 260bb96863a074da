import { readSnapshot } from '../definitions/snapshot.ts';
import { codeOf, CupelError } from '../platform/errors.ts';
import { fingerprint } from '../platform/hash.ts';
import { notify } from '../platform/notifications.ts';
import { cancelTopic, endRun, type Runtime } from './attempt.ts';
import { planRun } from './plan.ts';
import { getRun } from './read.ts';
import { isFinished, type RunRequest } from './schemas.ts';

const UNIQUE_VIOLATION = 'P2002';

export interface Trigger {
  actor: string;
  /** A second trigger with the same key gets the first one's run. */
  idempotencyKey?: string | undefined;
}

/** Queues a run and returns its id. */
export async function triggerRun(
  { database, queues }: Runtime,
  request: RunRequest,
  { actor, idempotencyKey }: Trigger,
): Promise<string> {
  const earlier = async (): Promise<string | undefined> => {
    const run =
      idempotencyKey && (await database.catalog.run.findUnique({ where: { idempotency_key: idempotencyKey } }));
    if (!run) return undefined;
    if (fingerprint(run.request) === fingerprint(request)) return run.id;
    throw new CupelError(
      'idempotency_conflict',
      `This Idempotency-Key started the run ${run.id}, with another request. Use a new key.`,
    );
  };
  const known = await earlier();
  if (known) return known;

  planRun(await readSnapshot(database.catalog), request);
  try {
    return await database.catalog.$transaction(async (catalog) => {
      const { id } = await catalog.run.create({
        data: { status: 'queued', request, idempotency_key: idempotencyKey ?? null },
      });
      if (request.force)
        await catalog.change.create({ data: { actor, action: 'force', kind: 'run', name: id, after: request } });
      await queues.send('extract', { run: id }, catalog);
      return id;
    });
  } catch (error) {
    const winner = codeOf(error) === UNIQUE_VIOLATION && (await earlier());
    if (winner) return winner;
    throw error;
  }
}

/** A queued run ends at once. A running one has its SQL stopped by its worker; groups already published stay so. */
export async function cancelRun({ database }: Runtime, id: string): Promise<void> {
  const { status } = await getRun(database.catalog, id);
  if (status === 'cancelled') return;
  if (isFinished(status)) throw new CupelError('run_finished', `The run has already ended as ${status}.`);
  await database.catalog.run.update({ where: { id }, data: { cancel_requested: true } });
  await endRun(
    database.pool,
    id,
    { status: 'cancelled', error: { code: 'cancelled', message: 'The run was cancelled.' } },
    0,
  );
  await notify(database.pool, cancelTopic(id));
}
