import { landingLock } from '../../catalog/loads.ts';
import { publishLock, readPublications } from '../../catalog/publications.ts';
import { readSnapshot } from '../../catalog/snapshot.ts';
import { bronzeTable } from '../../definitions/nodes.ts';
import { expireRenewals } from '../../ingest/renewals.ts';
import { type BronzeCutoffs, type Expiring, expireLoads, findExpiring } from '../../ingest/retention.ts';
import { isPreviewRunning } from '../../ingest/stores/scratch.ts';
import { unique } from '../../platform/collections.ts';
import { execute, select, type Session } from '../../postgres/connection.ts';
import type { Database } from '../../postgres/database.ts';
import { expireUndo } from '../../publish/undo.ts';
import { ident, join, sql } from '../../sql/sql.ts';
import type { Service } from '../service.ts';
import { expireRecords } from './records.ts';

const HOUR_MS = 3_600_000;
const CHORE = { name: 'retention' };
/** How soon a pass is repeated if a table or stream was in use. */
const RETRY_MS = 5 * 60_000;

/** Deletes expired data, unless a process has done so within the hour or is doing so now. Never waits for a run. */
export async function applyRetention(service: Service, now: Date): Promise<void> {
  const { database, config, queues, logger } = service;
  const ago = (days: number): Date => new Date(now.getTime() - days * 24 * HOUR_MS);
  await database.ifUnlocked([CHORE.name], async (session) => {
    const { done_at } = await database.catalog.chore.findUniqueOrThrow({ where: CHORE });
    if (now.getTime() - done_at.getTime() < HOUR_MS) return;
    // Recorded first, so that a failing pass is not repeated at every poll.
    await database.catalog.chore.update({ where: CHORE, data: { done_at: now } });

    const { undo, bronze, uploads, discarded, audit, eventKeys } = config.keepDays;
    let isComplete = await expireUndo(database, ago(undo));
    const cutoffs = { bronze: ago(bronze), uploads: ago(uploads), discarded: ago(discarded) };
    const streams = await findExpiring(session, cutoffs);
    for (const stream of streams) {
      try {
        if (!(await expireStream(database, stream, cutoffs))) isComplete = false;
      } catch (error) {
        logger.warn({ err: error }, `The old loads of ${bronzeTable(stream)} could not be removed`);
      }
    }
    await expireRecords(session, ago(audit));
    await database.catalog.eventKey.deleteMany({ where: { received_at: { lt: ago(eventKeys) } } });
    await expireRenewals(database, now);
    await queues.expireJobs();
    await vacuum(session, streams.map(bronzeTable));
    if (isComplete) return;
    const earlier = new Date(now.getTime() - HOUR_MS + RETRY_MS);
    await database.catalog.chore.update({ where: CHORE, data: { done_at: earlier } });
  });
}

/** Returns false if the stream was in use. */
async function expireStream(database: Database, stream: Expiring, cutoffs: BronzeCutoffs): Promise<boolean> {
  const bronze = bronzeTable(stream);
  const { graph } = await readSnapshot(database.catalog);
  const published = [...(await readPublications(database.pool)).values()];
  const tables = [...graph.nodes.values()].filter((node) => node.layer === 'silver');
  const defined = tables.filter((node) => bronzeTable(node.stream) === bronze);
  const built = published.filter(({ shape }) => shape.stream === bronze);
  const readers = unique([...defined.map(({ id }) => id), ...built.map(({ node }) => node)]);
  let isDone = false;
  await database.ifUnlocked([landingLock(stream.source), ...readers.map(publishLock)], async (session) => {
    if (await isPreviewRunning(database.catalog)) return;
    for (const { ids } of await findExpiring(session, cutoffs, stream)) await expireLoads(session, bronze, ids);
    isDone = true;
  });
  return isDone;
}

/**
 * Reclaims the space of deleted rows: the private Postgres of a `cupel run` seldom lives long enough for autovacuum.
 * Statistics lag, so Cupel's own tables and the just-expired `bronze` tables are always included.
 */
async function vacuum(session: Session, bronze: string[]): Promise<void> {
  const tables = await select<{ schema: string; name: string }>(
    session,
    sql`SELECT schemaname AS schema, pg_class.relname AS name FROM pg_stat_all_tables JOIN pg_class ON oid = relid
     WHERE relkind = 'r' AND NOT relisshared AND (
       schemaname IN ('cupel', 'cupel_jobs', 'audit') OR schemaname || '.' || pg_class.relname = ANY(${bronze})
       OR (schemaname IN ('bronze', 'silver', 'gold', 'pg_catalog') AND n_dead_tup > 50 + 0.2 * n_live_tup))`,
  );
  const names = tables.map(({ schema, name }) => sql`${ident(schema)}.${ident(name)}`);
  // Truncation would take a lock that blocks readers.
  await execute(session, sql`VACUUM (SKIP_LOCKED, TRUNCATE false) ${join(names)}`);
}
