import type { Page } from '../../catalog/paging.ts';
import type { Database } from '../../postgres/database.ts';
import type { RunFindings } from '../../runs/history/findings.ts';
import type { Run } from '../../runs/schemas.ts';
import { type ItemKind, withoutDropped } from './dropped.ts';
import { type Caller, hasScopes } from './scopes.ts';

// Masks responses for keys without the data scope. Runs and loads are mostly counts, but their messages, notes and
// samples can quote cells.

const WITHHELD = 'This may quote data, so only a key with the data scope sees it.';

/** By operation, what it returns. An operation named `list…` returns a page of those. */
const RETURNS: Record<string, ItemKind> = {
  triggerRun: 'run',
  getRun: 'run',
  followRun: 'run',
  cancelRun: 'run',
  listRuns: 'run',
  getRunFindings: 'findings',
  getLoad: 'load',
  listLoads: 'load',
  listQuarantine: 'quarantined',
  listAnomalies: 'anomaly',
  listChecks: 'check',
  listAlerts: 'alert',
  getProvenance: 'provenance',
  discoverSource: 'discovery',
};
const MASKS: Partial<Record<ItemKind, (item: never) => unknown>> = {
  run: maskRun,
  findings: maskFindings,
  load: maskLoad,
};

/** The response of `operation`, without the values that `caller` may not see. */
export async function maskFor<Body>(database: Database, caller: Caller, operation: string, body: Body): Promise<Body> {
  const kind = RETURNS[operation];
  if (!kind) return body;
  const isPage = operation.startsWith('list');
  const given = isPage ? (body as Page<never>).items : [body as never];
  const mask = hasScopes(caller, [['data']]) ? undefined : MASKS[kind];
  const items = mask ? given.map(mask) : await withoutDropped(database, kind, given);
  return (isPage ? { ...body, items } : items[0]) as Body;
}

function maskRun(run: Run): Run {
  return {
    ...run,
    error: run.error && { ...run.error, message: WITHHELD },
    steps: run.steps.map((step) => ({
      ...step,
      message: step.message && WITHHELD,
      plan: step.plan && { ...step.plan, samples: [] },
    })),
  };
}

function maskFindings({ checks, warnings }: RunFindings): RunFindings {
  return { checks, warnings: warnings.map((warning) => ({ ...warning, message: WITHHELD })) };
}

function maskLoad(load: { notes: string[] }): object {
  return { ...load, notes: load.notes.map(() => WITHHELD) };
}
