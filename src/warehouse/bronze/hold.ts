import type { Session } from '../../platform/connection.ts';
import { settleLoads } from './loads.ts';

// `session` holds the source's landing lock.

/** Discards the loads of a rolled-back run, until a forced run releases them. Other content is another load. */
export function holdLoads(session: Session, source: string, held: number[], restored: number[]): Promise<void> {
  return settleLoads(session, source, { present: [] }, async () => {
    // Or a version that came between the two, and was never published, would stand in for the held one.
    await session.query(
      `UPDATE audit.loads SET sequence = nextval('cupel.ticks') WHERE source = $1 AND id = ANY($3) AND (stream, file) IN (
         SELECT stream, file FROM audit.loads WHERE source = $1 AND id = ANY($2) AND status = 'current')`,
      [source, held, restored],
    );
    await session.query(
      `UPDATE audit.loads SET status = 'discarded', held = true WHERE source = $1 AND id = ANY($2) AND status <> 'discarded'`,
      [source, held],
    );
    await session.query(
      `UPDATE audit.loads SET status = 'superseded' WHERE source = $1 AND id = ANY($2) AND status = 'removed'`,
      [source, restored],
    );
  });
}

export function releaseHeldLoads(session: Session, source: string): Promise<void> {
  return settleLoads(session, source, { present: [] }, () =>
    session.query(
      `UPDATE audit.loads SET status = CASE WHEN rows_kept IS NULL THEN 'superseded' ELSE 'expired' END, held = false
       WHERE source = $1 AND held`,
      [source],
    ),
  );
}
