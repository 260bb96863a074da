import PQueue from 'p-queue';
import type { Group } from '../definitions/graph.ts';
import { readSnapshot } from '../definitions/snapshot.ts';
import { allFinished, groupBy } from '../platform/collections.ts';
import { selectOne, type Session } from '../platform/connection.ts';
import { repeatableFunctions } from '../sql/introspect.ts';
import { recordChecks, recordDrift } from '../warehouse/audit.ts';
import { currentLoads, markPublished } from '../warehouse/bronze/loads.ts';
import { publishLock, readPublications } from '../warehouse/publications.ts';
import { publish } from '../warehouse/publish/publish.ts';
import type { Release } from '../warehouse/publish/release.ts';
import { forgetBlockedFindings, keepBlockedFindings } from '../warehouse/quality/audit-findings.ts';
import { sweepWorkspaces, Workspace } from '../warehouse/workspace.ts';
import { type Attempt, confirmTurn, type Ending, localError, runError } from './attempt.ts';
import { type Baseline, GroupBuild } from './build-group.ts';
import { planRun } from './plan.ts';
import type { RunError } from './schemas.ts';

/** Why a group was not published. */
interface Setback extends RunError {
  blocks: boolean;
}

/** Runs something on the session that holds the run's locks. Groups take turns on it. */
type UnderLocks = (work: (session: Session) => Promise<void>) => Promise<void>;

const GROUPS_AT_ONCE = 8;

/** A run's second stage: builds, checks and publishes each of its groups, holding their locks from plan to publish. */
export async function refine(attempt: Attempt, failedSources: Record<string, RunError>): Promise<Ending> {
  const { database, request, signal } = attempt;
  const plan = async (): Promise<Group[]> => planRun(await readSnapshot(database.catalog), request).groups;
  const locksOf = (groups: Group[]): string[] => groups.flatMap(({ nodes }) => nodes.map(({ id }) => publishLock(id)));

  for (let groups = await plan(); ;) {
    const held = new Set(locksOf(groups));
    const setbacks = await database.locked(
      [...held],
      async (session) => {
        // Definitions may have changed during the wait. Those read now are frozen for the run.
        groups = await plan();
        return locksOf(groups).every((lock) => held.has(lock))
          ? refineGroups(attempt, session, groups, failedSources)
          : undefined;
      },
      signal,
    );
    if (setbacks)
      return endingOf([...Object.values(failedSources).map((error) => ({ ...error, blocks: false })), ...setbacks]);
  }
}

async function refineGroups(
  attempt: Attempt,
  session: Session,
  groups: Group[],
  failedSources: Record<string, RunError>,
): Promise<Setback[]> {
  const nodes = groups.flatMap((group) => group.nodes);
  const { pid, version } = await selectOne<{ pid: number; version: string }>(
    session,
    `SELECT pg_backend_pid() AS pid, nextval('cupel.ticks') AS version`,
  );
  const baseline: Baseline = {
    version,
    publications: await readPublications(session),
    loads: groupBy(
      await currentLoads(
        session,
        groups.flatMap((group) => group.sources),
      ),
      (load) => `${load.source}.${load.stream}`,
    ),
    repeatable: await repeatableFunctions(
      session,
      nodes.flatMap((node) => [...node.userSql.values()].flatMap((sql) => sql.functions)),
    ),
  };
  await forgetBlockedFindings(
    session,
    nodes.map(({ id }) => id),
  );
  await sweepWorkspaces(session);

  const turns = new PQueue({ concurrency: 1 });
  const underLocks: UnderLocks = (work) => turns.add(() => work(session));
  const slots = new PQueue({ concurrency: GROUPS_AT_ONCE });
  const setbacks = await allFinished(
    groups.map((group) =>
      slots.add(async () => {
        const failed = group.sources.find((source) => Object.hasOwn(failedSources, source));
        if (failed) {
          for (const { id } of group.nodes)
            attempt.steps.set(id, { status: 'skipped', message: `Not built, because the source ${failed} failed.` });
          return [];
        }
        const tryGroup = async (allowsDeltas: boolean): Promise<Setback[] | undefined> => {
          const workspace = new Workspace(pid);
          try {
            return await refineGroup(attempt, baseline, workspace, group, underLocks, allowsDeltas);
          } finally {
            await workspace.drop(attempt.database.pool);
          }
        };
        return (await tryGroup(true)) ?? (await tryGroup(false))!;
      }),
    ),
  );
  return setbacks.flat();
}

/** Returns nothing if the group must be built again, without deltas. */
async function refineGroup(
  attempt: Attempt,
  baseline: Baseline,
  workspace: Workspace,
  group: Group,
  underLocks: UnderLocks,
  allowsDeltas: boolean,
): Promise<Setback[] | undefined> {
  const { id: runId, steps } = attempt;
  const build = new GroupBuild(attempt, baseline, workspace, group, allowsDeltas);
  let releases: Release[] = [];
  let isPublished = false;
  try {
    releases = await build.run();
    if (build.needsWholeTables) return undefined;
    const failed = build.checks.filter((check) => check.status === 'failed');
    const setbacks: Setback[] = [
      ...build.errors.map((error) => ({ ...error, blocks: false })),
      ...failed.map((check) => ({ code: 'check_failed', message: check.message!, blocks: true })),
    ];
    if (setbacks.length === 0 && releases.length > 0) {
      const built = new Set(releases.map(({ node }) => node.id));
      const nodes = group.nodes.filter(({ id }) => built.has(id) || baseline.publications.has(id));
      try {
        await underLocks((session) =>
          publish(session, {
            runId,
            workspace,
            nodes,
            releases,
            confirm: async () => {
              await recordChecks(session, runId, build.checks);
              await recordDrift(session, runId, build.drift);
              await markPublished(
                session,
                releases.flatMap(({ node, after }) =>
                  node.layer === 'silver' ? [{ ...node.stream, loads: after.loads }] : [],
                ),
              );
              await confirmTurn(session, attempt);
            },
          }),
        );
        isPublished = true;
      } catch (thrown) {
        const error = localError(attempt, thrown);
        setbacks.push({
          ...runError(error),
          message: workspace.reveal(error.message),
          blocks: error.code === 'shape_conflict',
        });
      }
    }
    if (setbacks.length > 0) {
      const causes = [...groupBy(failed, (check) => check.table_name)].map(([node, checks]) => ({
        node,
        rules: checks.flatMap((check) => check.rules ?? check.name),
      }));
      await underLocks(async (session) => {
        await recordChecks(session, runId, build.checks);
        await recordDrift(session, runId, build.drift, true);
        if (workspace.isUsed) await keepBlockedFindings(session, workspace, runId, causes);
      });
    }
    return setbacks;
  } finally {
    for (const { id } of group.nodes) {
      if (!isPublished && steps.get(id)?.status === 'succeeded')
        steps.set(id, { status: 'skipped', message: 'Built, but its group was not published.' });
    }
    for (const { node, after, difference } of isPublished ? releases : []) {
      const { inserted, updated, deleted } = difference ?? { inserted: after.rows ?? 0, updated: 0, deleted: 0 };
      if (after.shape.kind === 'table')
        steps.set(node.id, { rows: { ...steps.get(node.id)?.rows, inserted, updated, deleted } });
    }
  }
}

function endingOf(setbacks: Setback[]): Ending {
  const worst = setbacks.find(({ blocks }) => !blocks) ?? setbacks[0];
  if (!worst) return { status: 'succeeded' };
  return {
    status: worst.blocks ? 'blocked' : 'failed',
    error: { code: worst.code, message: setbacks.map(({ message }) => message).join('\n') },
  };
}
