import { timerOf } from '../../definitions/duration.ts';
import { CupelError } from '../../platform/errors.ts';
import { sql } from '../../sql/sql.ts';
import type { Connect, DatabaseSource } from '../database/dialect.ts';
import { nameOf } from '../database/drift.ts';
import type { Route } from '../database/route.ts';
import { timeoutOf } from '../database/settings.ts';
import { Client } from './client.ts';
import { PostgresLog } from './log.ts';
import type { PostgresSource } from './settings.ts';
import { PostgresSnapshot } from './snapshot.ts';
import { type PostgresTable, readTables } from './tables.ts';

const OLDEST_SUPPORTED = 13;

/** A connection for all but the snapshot: the catalog, the publication and the slot. */
export async function withControl<Result>(
  source: DatabaseSource,
  route: Route,
  use: (control: Client) => Promise<Result>,
): Promise<Result> {
  const control = new Client(source, route);
  try {
    await control.open({
      statement_timeout: String(timerOf(timeoutOf(source.spec))),
      default_transaction_read_only: 'off',
      default_transaction_isolation: 'read committed',
      synchronous_commit: 'local',
    });
    // Or the server would go on making a slot for a worker that has gone. Not every server has this setting.
    await control.execute(sql`SET client_connection_check_interval = '1s'`).catch(() => undefined);
    return await use(control);
  } finally {
    await control.close();
  }
}

export const connect: Connect<PostgresSource, PostgresTable> = (source, route, use) =>
  withControl(source, route, async (control) => {
    const { version } = await control.selectOne<{ version: string }>(
      sql`SELECT split_part(current_setting('server_version'), ' ', 1) AS version`,
    );
    if (Number.parseInt(version) < OLDEST_SUPPORTED)
      throw new CupelError('source_refused', `Cupel reads Postgres ${OLDEST_SUPPORTED} or later; this is ${version}.`);
    const named = Object.entries(source.spec.streams ?? {}).map(([name, { table = name }]) => table);
    const list = (): Promise<PostgresTable[]> => readTables(control, named);
    const log = new PostgresLog(source, control);
    let reader: Client | undefined;
    try {
      return await use({
        server: `Postgres ${version}`,
        defaultSchema: 'public',
        log,
        async tables() {
          const tables = await list();
          // Each run would copy the tables of the last one, and put the catalog where readers of silver can see it.
          if (!source.spec.streams && tables.some((table) => nameOf(table) === 'cupel.definitions'))
            throw new CupelError(
              'source_refused',
              'This database also holds Cupel’s own tables. List yours as `streams`.',
            );
          await log.survey(tables);
          return tables;
        },
        async snapshot(streams) {
          if (!reader) await (reader = new Client(source, route)).open();
          const timeout = timeoutOf(source.spec);
          for (const deadline = Date.now() + timerOf(timeout); ;) {
            const taken = await PostgresSnapshot.take(reader, control, streams, list);
            if (taken !== 'locked') return taken === 'changed' ? undefined : taken;
            if (Date.now() > deadline)
              throw new CupelError(
                'source_unavailable',
                `One of its tables stayed locked for ${timeout}, which is the source's timeout.`,
              );
          }
        },
      });
    } finally {
      await reader?.close();
    }
  });
