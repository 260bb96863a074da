import { setTimeout } from 'node:timers/promises';
import { CupelError } from '../../platform/errors.ts';
import type { Service } from '../../runs/service.ts';
import type { App } from '../app.ts';

const PATIENCE_MS = 3000;

/** Both are open, so neither says why it failed. */
export function addProbes(app: App, service: Service): void {
  // Restarting a process does not bring Postgres back, so liveness does not ask it.
  app.get('/healthz', () => ({ status: 'ok' }));

  // Callers share one query, so that no number of them can fill the pool.
  let asking: Promise<boolean> | undefined;
  const ask = async (): Promise<boolean> => {
    try {
      await service.database.pool.query('SELECT FROM cupel.runs LIMIT 0');
      return true;
    } catch (error) {
      service.logger.warn({ err: error }, 'Postgres did not answer the readiness probe');
      return false;
    } finally {
      asking = undefined;
    }
  };
  app.get('/readyz', async () => {
    if (await inTime((asking ??= ask()))) return { status: 'ready' };
    throw new CupelError('database_unavailable', 'Postgres does not answer.');
  });
}

/** Gives up before a prober or a scraper would, since a host that has vanished never refuses. */
export function inTime<Result>(work: Promise<Result>, patienceMs = PATIENCE_MS): Promise<Result | undefined> {
  return Promise.race([work, setTimeout(patienceMs, undefined, { ref: false })]);
}
