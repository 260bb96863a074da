import { readSnapshot } from '../definitions/snapshot.ts';
import { findSource } from '../definitions/store.ts';
import { allFinished } from '../platform/collections.ts';
import { asCupelError } from '../platform/database-errors.ts';
import { contextOf, kindOf } from '../sources/registry.ts';
import type { Extraction } from '../sources/source.ts';
import { landingLock } from '../warehouse/bronze/loads.ts';
import { type Attempt, localError, runError } from './attempt.ts';
import { planRun } from './plan.ts';
import { intervalFor } from './schedules/default-interval.ts';
import type { RunError } from './schemas.ts';

/** A run's first stage: lands what is new in its sources, then queues the second. One that fails holds up no other. */
export async function extract(attempt: Attempt): Promise<undefined> {
  const { database, queues, steps, signal, id } = attempt;
  const failedSources: Record<string, RunError> = {};
  const [snapshot, run] = await Promise.all([
    readSnapshot(database.catalog),
    database.catalog.run.findUniqueOrThrow({ where: { id } }),
  ]);
  const given =
    run.schedule || attempt.request.interval ? { start: run.interval_start!, end: run.interval_end! } : undefined;

  await allFinished(
    planRun(snapshot, attempt.request).sources.map(async (name) => {
      let hasFailedStep = false;
      const step: Extraction['step'] = async (node, work) => {
        steps.set(node, {});
        try {
          const { rows, message = null } = await work((read) => steps.set(node, { rows: { read } }));
          steps.set(node, { status: rows ? 'succeeded' : 'skipped', rows: rows ?? {}, message });
        } catch (error) {
          hasFailedStep = true;
          steps.set(
            node,
            signal.aborted
              ? { status: 'cancelled' }
              : { status: 'failed', rows: {}, message: asCupelError(error).message },
          );
          throw error;
        }
      };
      try {
        await database.locked(
          [landingLock(name)],
          async (session) => {
            // Read under the lock, or a run that waited for it could put an older definition's loads back.
            const source = await findSource(database.catalog, name);
            const interval = intervalFor(snapshot, name, given, run.created_at, run.schedule);
            const extraction = {
              runId: id,
              signal,
              session,
              step,
              interval,
              fullRefresh: attempt.request.full_refresh ?? false,
            };
            await kindOf(source.spec).extract?.(await contextOf(database, source), extraction);
          },
          signal,
        );
      } catch (thrown) {
        const error = localError(attempt, thrown);
        failedSources[name] = runError(error);
        if (!hasFailedStep) steps.set(`source.${name}`, { status: 'failed', message: error.message });
      }
    }),
  );

  await steps.flush();
  await queues.send('medallion', { run: id, failedSources });
}
