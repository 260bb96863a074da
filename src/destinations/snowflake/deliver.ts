import { sum } from '../../platform/collections.ts';
import { CupelError } from '../../platform/errors.ts';
import { count, someOf } from '../../platform/wording.ts';
import type { Delivery, Receipt } from '../destination.ts';
import { type Execute, withSnowflake } from './connection.ts';
import { emptyFolder, removeFolder } from './folder.ts';
import { type Load, prepareLoad } from './load.ts';
import { cancelStatementsOf, checkSession } from './session.ts';
import type { SnowflakeSpec } from './settings.ts';
import { Statements } from './statements.ts';
import { inspect, type Target } from './target.ts';

/**
 * One statement changes the target's rows, so readers see the old version or the new. It sends the present rows of
 * the keys that changed, so it does no harm to repeat it when its outcome is unknown.
 */
export function deliver(spec: SnowflakeSpec, delivery: Delivery): Promise<Receipt> {
  return withSnowflake(
    spec,
    async (execute) => {
      const session = await checkSession(execute, spec);
      if (delivery.unfinished) await cancelStatementsOf(execute, delivery.unfinished);

      const send = async (isRepair: boolean): Promise<Receipt> => {
        const target = await inspect(execute, spec, delivery);
        const { load, sql } = await stage(execute, delivery, target, isRepair);
        await delivery.begin(session.id, { reload: load.isWhole });
        const { rows, message } = await apply(execute, target, load, sql);

        const found = Number((await execute(sql.count()))[0]!.rows);
        if (found === load.total) return { version: load.version, rows: { out: load.rows, ...rows }, message };
        const finding = `${target.path} had ${count(found, 'row')} of Cupel's instead of ${load.total.toLocaleString('en-US')}`;
        if (!load.isWhole) return { ...(await send(true)), message: `${finding}, so it was reloaded.` };
        throw new CupelError(
          'undeliverable',
          `${finding}, even after a reload. See whether something else writes to it, it holds a key twice, or a row access policy hides rows.`,
        );
      };
      return send(false);
    },
    delivery.signal,
  );
}

/** Gets a load into a temporary table, and makes sure that all of it arrived. */
async function stage(
  execute: Execute,
  delivery: Delivery,
  target: Target,
  wantsAll: boolean,
): Promise<{ load: Load; sql: Statements }> {
  const folder = await emptyFolder(delivery.id);
  try {
    const load = await delivery.read((snapshot) =>
      prepareLoad(wantsAll ? { ...snapshot, changedKeys: undefined } : snapshot, target, folder),
    );
    const sql = new Statements(target, load, delivery.id);
    await execute(sql.createStaging());
    if (load.rows > 0) {
      // The SDK reports some failed uploads as a row, not as an error.
      const failed = (await execute(sql.put(folder))).find(({ status }) => status !== 'UPLOADED');
      if (failed) throw new CupelError('destination_unavailable', `The upload to Snowflake failed: ${failed.message}`);
      const loaded = sum((await execute(sql.copy())).map((file) => Number(file.rows_loaded ?? 0)));
      if (loaded !== load.rows) {
        throw new CupelError(
          'destination_unavailable',
          `Snowflake loaded ${loaded.toLocaleString('en-US')} of the ${count(load.rows, 'row')} sent, so ${target.path} was left as it was.`,
        );
      }
    }
    return { load, sql };
  } finally {
    await removeFolder(folder);
  }
}

async function apply(
  execute: Execute,
  { standing }: Target,
  load: Load,
  sql: Statements,
): Promise<{ rows: Omit<Receipt['rows'], 'out'>; message?: string }> {
  if (standing === 'foreign' || load.outgrown.length > 0) {
    await execute(sql.recreate());
    const reason = standing === 'foreign' ? 'as if_exists says' : `to change the type of ${someOf(load.outgrown)}`;
    return { rows: { inserted: load.rows }, message: `The table was replaced, ${reason}.` };
  }
  const definition = standing === 'missing' ? sql.create() : sql.addColumns();
  if (definition) await execute(definition);

  if (load.key.length === 0 || (load.isWhole && standing === 'own')) {
    await execute(sql.overwrite());
    return { rows: { inserted: load.rows }, ...(standing === 'own' && { message: 'All rows were replaced.' }) };
  }
  if (load.isWhole && standing === 'adopted') await execute(sql.stageLeftovers());
  const [merged] = await execute(sql.merge());
  const rows = (change: string): number => Number(merged![`number of rows ${change}`]);
  return { rows: { inserted: rows('inserted'), updated: rows('updated'), deleted: rows('deleted') } };
}
