import { select } from '../../platform/connection.ts';
import type { Database } from '../../platform/database.ts';
import { CupelError } from '../../platform/errors.ts';
import { recordChange } from '../audit.ts';
import { landingLock, settleLoads } from './loads.ts';

/**
 * Withdraws a load, or takes it back. While it is discarded, the file's previous version stands in for it, and the
 * same content is not loaded again. Tables follow with the next run.
 */
export async function setDiscarded(database: Database, id: number, discarded: boolean, actor: string): Promise<void> {
  const load = await database.catalog.load.findUnique({ where: { id }, select: { source: true } });
  if (!load) throw new CupelError('not_found', `There is no load ${id}.`);
  await database.locked([landingLock(load.source)], async (session) => {
    await settleLoads(session, load.source, { present: [] }, async () => {
      const expired = await select(session, `SELECT FROM audit.loads WHERE id = $1 AND status = 'expired'`, [id]);
      if (expired.length > 0)
        throw new CupelError(
          'load_expired',
          `The rows of load ${id} are no longer kept. To have them back, load its file again.`,
        );
      // If its rows are gone, all that can be taken back is that its content is kept out.
      const { rowCount } = await session.query(
        `UPDATE audit.loads SET held = false, verdict = coalesce($3, verdict),
           status = CASE WHEN status = 'discarded' AND rows_kept IS NOT NULL THEN 'expired' ELSE $2 END
         WHERE id = $1 AND status = ANY($4)`,
        discarded
          ? [id, 'discarded', null, ['pending', 'current', 'superseded', 'removed']]
          : [id, 'superseded', 'accepted', ['discarded', 'removed']],
      );
      if (rowCount)
        await recordChange(session, {
          actor,
          action: discarded ? 'discard' : 'restore',
          kind: 'load',
          name: String(id),
        });
    });
  });
}
