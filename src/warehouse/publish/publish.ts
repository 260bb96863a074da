import { setTimeout as sleep } from 'node:timers/promises';
import type { GraphNode } from '../../definitions/nodes.ts';
import { select, type Session, transaction } from '../../platform/connection.ts';
import { codeOf, CupelError, messageOf } from '../../platform/errors.ts';
import { someOf } from '../../platform/wording.ts';
import { relation } from '../../sql/quote.ts';
import { savePublications } from '../publications.ts';
import type { Workspace } from '../workspace.ts';
import { logChanges } from './change-log.ts';
import { clearWay } from './clear-way.ts';
import { addForeignKeys, dropForeignKeys, syncIndexes, wantedForeignKeys } from './constraints.ts';
import { applyRows } from './difference.ts';
import { defaultGrants, lockGrants } from './grants.ts';
import { alterColumns, defineView, moveIn, rewriteTable, setComments } from './relations.ts';
import { isMovedIn, type Release } from './release.ts';
import { recordReleases } from './undo.ts';

/**
 * While a change of shape waits for its lock, new readers wait behind it, so it gives up quickly and tries again.
 * The longer waits outlast `deadlock_timeout`, which is what makes an autovacuum yield.
 */
const LOCK_WAITS_MS = [100, 100, 200, 1200, 200, 200, 200, 200, 1200, 200, 200, 200];
const PAUSE_MS = 500;
const LOCK_NOT_AVAILABLE = ['55P03', '40P01'];
const DEPENDENT_OBJECTS = '2BP01';

export interface Publish {
  runId: string;
  workspace: Workspace;
  /** Every node of the group that has a relation once this is done. */
  nodes: GraphNode[];
  /** In the graph's order. */
  releases: Release[];
  /** Runs last inside the transaction, and throws if the run may no longer publish. */
  confirm(): Promise<void>;
}

/** Makes a group's new versions visible, all in one transaction. */
export async function publish(session: Session, work: Publish): Promise<void> {
  for (const [attempt, wait] of LOCK_WAITS_MS.entries()) {
    if (attempt > 0) await sleep(PAUSE_MS);
    try {
      return await transaction(session, async () => {
        await lockGrants(session, 'shared');
        await session.query(`SET LOCAL lock_timeout = ${wait}`);
        await changeRelations(session, work);
        await session.query('SET LOCAL lock_timeout = 0');
        const published = work.releases.map(({ after }) => after);
        await savePublications(session, work.runId, published);
        for (const { before, after, difference } of work.releases) {
          if (before && before.version !== after.version) await logChanges(session, after, difference);
        }
        await recordReleases(session, work.runId, work.releases);
        await work.confirm();
      });
    } catch (error) {
      if (codeOf(error) === DEPENDENT_OBJECTS) {
        const detail = (error as { detail?: string }).detail ?? '';
        throw new CupelError(
          'shape_conflict',
          `${messageOf(error)}: ${detail}. Drop what depends on it, then run again.`,
        );
      }
      if (!LOCK_NOT_AVAILABLE.includes(codeOf(error) ?? '')) throw error;
    }
  }
  throw await busyError(session, work.releases);
}

/** The order matters: Postgres alters no table that has deferred checks pending, and drops no column that a view uses. */
async function changeRelations(session: Session, { workspace, nodes, releases }: Publish): Promise<void> {
  const run = async (statements: string[]): Promise<unknown> =>
    statements.length > 0 && session.query(statements.join(';\n'));
  const foreignKeys = wantedForeignKeys(nodes);
  await dropForeignKeys(session, releases, foreignKeys);
  const { dropped, grants } = await clearWay(session, releases);

  const movedIn = releases.filter(isMovedIn).map(({ node }) => node.id);
  await run(movedIn.map((node) => moveIn(workspace, node)));
  const compared = releases.flatMap((release) =>
    release.difference ? [{ ...release, difference: release.difference }] : [],
  );
  for (const release of compared) {
    const change = release.difference.shape;
    await (change.rewrite
      ? rewriteTable(session, workspace, release, change)
      : run(alterColumns(release.node.id, change)));
  }
  for (const { node, after, difference } of compared) {
    if (!difference.shape.rewrite) await applyRows(session, node.id, after.shape, difference);
  }
  await session.query('SET CONSTRAINTS ALL IMMEDIATE');
  await syncIndexes(
    session,
    compared.map(({ node }) => node),
  );
  await addForeignKeys(session, nodes, foreignKeys);

  const finishing = releases.flatMap(({ node, before, after }) => {
    const standing = dropped.has(node.id) ? undefined : before?.shape;
    return [
      ...(after.shape.kind === 'view' ? defineView(node.id, standing, after.shape) : []),
      ...setComments(node.id, standing, after.shape),
    ];
  });
  await run([...finishing, ...grants, ...(await defaultGrants(session, movedIn))]);
}

async function busyError(session: Session, releases: Release[]): Promise<CupelError> {
  const holders = await select<{ holder: string }>(
    session,
    `SELECT DISTINCT format('%s by process %s', relation::regclass, pid) AS holder FROM pg_locks
     WHERE granted AND relation IN (SELECT to_regclass(name) FROM unnest($1::text[]) name)
       AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`,
    [releases.map(({ node }) => relation(node.id))],
  );
  return new CupelError(
    'table_busy',
    `The publish needs a brief lock, and an open transaction kept it waiting: ${someOf(
      holders.map(({ holder }) => holder),
      4,
    )}. ` + 'End that transaction, then run again.',
  );
}
