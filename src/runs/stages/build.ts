// A run's second stage: plans each of its groups, carries the plan out, and hands the result to the run's target.
import PQueue from 'p-queue';
import { sweepWorkspaces, Workspace } from '../../build/workspace.ts';
import { publishLock } from '../../catalog/publications.ts';
import type { Group } from '../../definitions/graph.ts';
import { settleLoads } from '../../ingest/settle.ts';
import { selectionOf } from '../../plan/select.ts';
import { allFinished } from '../../platform/collections.ts';
import type { Session } from '../../postgres/connection.ts';
import { updateOrphans } from '../../projects/orphans.ts';
import { snapshotWith } from '../../projects/proposed.ts';
import { syncEngines } from '../../publish/engine/sync.ts';
import { type Release, rowsWritten } from '../../publish/release.ts';
import { type BuiltGroup, failuresOf } from '../../publish/targets/target.ts';
import { type Attempt, clustersOf, type Ending, localError, mustWait, underLocks } from '../jobs/attempt.ts';
import { BUILD_QUEUE, type Extracted } from '../jobs/queues.ts';
import type { RunError } from '../schemas.ts';
import { type Baseline, readBaseline, saveHeld, type Selected } from './baseline.ts';
import { GroupBuild } from './build-group.ts';
import { explainGroup } from './explain.ts';

const GROUPS_AT_ONCE = 8;

/** Why a group was not published. */
interface GroupError extends RunError {
  status: 'blocked' | 'failed';
}

/** Holds the locks of the run's groups from plan to publish. Returns nothing if it must wait, and has queued itself again. */
export async function build(attempt: Attempt, extracted: Extracted): Promise<Ending | undefined> {
  const { database, queues, request, proposed } = attempt;
  const select = async (): Promise<Selected> => {
    const snapshot = await snapshotWith(database.catalog, proposed, extracted.streams);
    return { groups: selectionOf(snapshot, request).groups, definitions: snapshot.definitions };
  };

  for (let selected = await select(); ;) {
    const locked = new Set(idsOf(selected));
    const locks = [...locked].map(publishLock);
    if (await mustWait(attempt, locks)) return void (await queues.send(BUILD_QUEUE, { ...extracted, run: attempt.id }));
    let hasEdits = false;
    const errors = await underLocks(attempt, locks, async (session) => {
      // Definitions may have changed during the wait. Those read now are frozen for the run.
      selected = await select();
      if (!idsOf(selected).every((id) => locked.has(id))) return undefined;
      const baseline = await readBaseline(session, attempt, selected, extracted);
      hasEdits = baseline.edited.length > 0;
      return buildGroups(attempt, session, selected, baseline);
    });
    if (!errors) continue;
    // The run may have brought a hidden table up to date, or published one whose definition was removed meanwhile.
    const hasBuilt = idsOf(selected).some((id) => attempt.steps.get(id)?.status === 'succeeded');
    if (hasBuilt || hasEdits) await updateOrphans(database);
    if (hasBuilt && attempt.target.kind === 'production') {
      const nodes = selected.groups.flatMap((group) => group.nodes);
      await settleLoads(database, nodes).catch((err: unknown) =>
        attempt.logger.warn({ err }, 'Old loads could not be settled'),
      );
    }
    const ofSources = Object.values(extracted.failedSources).map((error) => ({ ...error, status: 'failed' as const }));
    return endingOf([...ofSources, ...errors]);
  }
}

async function buildGroups(
  attempt: Attempt,
  session: Session,
  selected: Selected,
  baseline: Baseline,
): Promise<GroupError[]> {
  const { id: runId, database, request, target, steps } = attempt;
  await saveHeld(session, runId, baseline.held);
  if (request.explain) {
    for (const group of selected.groups) await explainGroup(attempt, baseline, group);
    return [];
  }
  await target.begin(session, idsOf(selected), baseline.edited);
  await sweepWorkspaces(session);
  // Groups are built side by side, but take turns on the session that holds the locks.
  const turns = new PQueue({ concurrency: 1 });

  const clusters = clustersOf(attempt, selected.definitions);

  const buildGroup = async (group: Group): Promise<GroupError[]> => {
    const workspace = new Workspace(baseline.pid);
    const ids = group.nodes.map(({ id }) => id);
    const sync = (isCleanEnd: boolean): Promise<GroupError[]> =>
      errorsOf(attempt, workspace, () => syncEngines(clusters, ids, { isCleanEnd, isPreview: target.takesProposals }));
    let errors: GroupError[] | undefined;
    try {
      // An interrupted run may have left a publish to finish, and queries to stop.
      const unsynced = await sync(false);
      if (unsynced.length > 0) return unsynced;
      const result = await new GroupBuild(attempt, baseline, workspace, clusters, group).run();
      const built = {
        ...result,
        runId,
        session,
        group,
        workspace,
        clusters,
        state: baseline,
        ledgers: baseline.ledgers,
      };
      errors = await conclude(attempt, built, turns);
      return [...errors, ...(await sync(errors.every(({ status }) => status === 'blocked')))];
    } finally {
      for (const { id } of errors?.length === 0 ? [] : group.nodes) {
        if (steps.get(id)?.status === 'succeeded')
          steps.set(id, { status: 'skipped', message: 'Built, but its group was not published.' });
      }
      await workspace.drop(database.pool);
    }
  };
  const slots = new PQueue({ concurrency: GROUPS_AT_ONCE });
  return (await allFinished(selected.groups.map((group) => slots.add(() => buildGroup(group))))).flat();
}

function idsOf({ groups }: Selected): string[] {
  return groups.flatMap(({ nodes }) => nodes.map(({ id }) => id));
}

/** Why `work` failed, if it did. */
async function errorsOf(attempt: Attempt, workspace: Workspace, work: () => Promise<void>): Promise<GroupError[]> {
  try {
    await work();
    return [];
  } catch (thrown) {
    const { code, message } = localError(attempt, thrown);
    return [
      {
        status: code === 'shape_conflict' ? 'blocked' : 'failed',
        code,
        message: workspace.withPublishedNames(message),
      },
    ];
  }
}

/** Has the target publish a group that passed, or record why it did not. */
async function conclude(attempt: Attempt, built: BuiltGroup, turns: PQueue): Promise<GroupError[]> {
  const { target, steps } = attempt;
  const blocked = (message: string): GroupError => ({ status: 'blocked', code: 'check_failed', message });
  const failures = failuresOf(built);
  const errors = [
    ...failures.errors.map(({ code, message }): GroupError => ({ status: 'failed', code, message })),
    ...failures.checks.map(({ message }) => blocked(message!)),
  ];
  if (attempt.tentative && errors.length + built.stale.size === 0 && built.releases.every(changesNothing)) {
    for (const { node } of built.releases) steps.set(node.id, { status: 'skipped', message: 'It came out the same.' });
    return [];
  }
  const differences = await turns.add(() => target.describe(built));
  for (const [id, plan] of differences) steps.set(id, { plan });
  const publish = async (): Promise<void> => {
    await target.prepare(built);
    await turns.add(() => target.publish(built));
  };
  if (errors.length === 0) errors.push(...(await errorsOf(attempt, built.workspace, publish)));
  const advice = errors.length > 0 && (await turns.add(() => target.reject(built)));
  for (const release of built.releases) {
    const { node, after } = release;
    if (after.shape.kind !== 'table' || (errors.length > 0 && !differences.has(node.id))) continue;
    steps.set(node.id, { rows: { ...steps.get(node.id)?.rows, ...rowsWritten(release) } });
  }
  return advice ? [...errors, blocked(advice)] : errors;
}

/** A node that reads the clock is built in every run. */
function changesNothing({ before, after }: Release): boolean {
  return before?.version === after.version && before.fingerprint === after.fingerprint;
}

function endingOf(errors: GroupError[]): Ending {
  const worst = errors.find(({ status }) => status === 'failed') ?? errors[0];
  if (!worst) return { status: 'succeeded' };
  return {
    status: worst.status,
    error: { code: worst.code, message: errors.map(({ message }) => message).join('\n') },
  };
}
