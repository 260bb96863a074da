import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import getPort from 'get-port';
import pg from 'pg';
import { findBinaries } from '../../src/postgres/private/binaries.ts';
import { Programs } from '../../src/postgres/private/programs.ts';

type Cleanup = (work: () => unknown) => void;
export type Query = (text: string, values?: unknown[]) => Promise<(string | null)[][]>;

export const PASSWORD = 'the pass/word@';

/** An application's Postgres, with logical replication. Its superuser needs no password, and every other user does. */
export async function startSourceServer(cleanup: Cleanup, settings: Record<string, string> = {}, major?: number) {
  const home = mkdtempSync(path.join(tmpdir(), 'cupel-source-'));
  const programs = await Programs.for(home, (await findBinaries(home, major)).folder);
  const run = async (program: 'initdb' | 'pg_ctl', ...args: string[]) => {
    const { ok, errors } = await programs.run(program, [`--pgdata=${programs.folder}/data`, ...args]);
    if (!ok) throw new Error(errors);
  };
  const port = await getPort({ host: '127.0.0.1' });
  const data = path.join(home, 'data');
  await run('initdb', '--username=postgres', '--encoding=UTF8', '--locale=C', '--no-sync', '--auth=trust');
  const all = {
    port,
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
    wal_level: 'logical',
    max_replication_slots: 50,
    fsync: 'off',
    ...settings,
  };
  for (const [name, value] of Object.entries(all))
    appendFileSync(path.join(data, 'postgresql.conf'), `${name} = '${value}'\n`);
  writeFileSync(
    path.join(data, 'pg_hba.conf'),
    'host all,replication postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n',
  );
  const start = () => run('pg_ctl', 'start', `--log=${programs.folder}/log`);
  await start();
  cleanup(async () => {
    await run('pg_ctl', 'stop', '--mode=immediate');
    rmSync(home, { recursive: true });
  });

  const urlOf = (user: string, database: string, at = `127.0.0.1:${port}`) =>
    `postgres://${user}:${encodeURIComponent(PASSWORD)}@${at}/${database}`;
  /** Every value comes as text, spelled as in Cupel's own sessions. */
  const session = async (until: Cleanup, database: string, user = 'postgres', at?: string): Promise<Query> => {
    const options =
      '-c TimeZone=UTC -c DateStyle=ISO -c IntervalStyle=postgres -c extra_float_digits=1 -c bytea_output=hex';
    const client = new pg.Client({
      connectionString: urlOf(user, database, at),
      options,
      types: { getTypeParser: () => String },
    });
    await client.on('error', () => undefined).connect();
    until(() => client.end());
    return async (text, values) => [await client.query({ text, values, rowMode: 'array' })].flat().at(-1)!.rows;
  };
  const administer = await session(cleanup, 'postgres');
  let databases = 0;

  /** A new database, owned by a user of the same name who may replicate. */
  const database = async (until: Cleanup) => {
    const name = `app_${++databases}`;
    await administer(`CREATE ROLE ${name} LOGIN REPLICATION PASSWORD '${PASSWORD}'`);
    await administer(`CREATE DATABASE ${name} OWNER ${name}`);
    const admin = await session(until, name);
    return {
      name,
      url: urlOf(name, name),
      query: await session(until, name, name),
      admin,
      session: () => session(until, name, name),
      slots: async () =>
        (await admin('SELECT slot_name FROM pg_replication_slots WHERE database = current_database()')).flat(),
      published: async () => (await admin('SELECT tablename FROM pg_publication_tables ORDER BY 1')).flat(),
    };
  };
  /** Restarts it, which ends all sessions. Meanwhile its files may be copied from one folder to the other. */
  const restart = async (from?: 'data' | 'backup', to?: 'data' | 'backup') => {
    await run('pg_ctl', 'stop', '--mode=fast');
    if (from) {
      rmSync(path.join(home, to), { recursive: true, force: true });
      execFileSync('cp', ['-a', from, to], { cwd: home });
    }
    await start();
  };
  /** A standby that streams from it. Gives its port. */
  const startStandby = async (until: Cleanup) => {
    await restart('data', 'backup');
    const [folder, own] = [`--pgdata=${programs.folder}/backup`, await getPort({ host: '127.0.0.1' })];
    writeFileSync(path.join(home, 'backup', 'standby.signal'), '');
    appendFileSync(
      path.join(home, 'backup', 'postgresql.conf'),
      `port = ${own}\nprimary_conninfo = 'host=127.0.0.1 port=${port} user=postgres'\n`,
    );
    await programs.run('pg_ctl', [folder, 'start', `--log=${programs.folder}/standby-log`]);
    until(() => programs.run('pg_ctl', [folder, 'stop', '--mode=immediate']));
    return own;
  };
  return { port, data, restart, startStandby, urlOf, administer, session, database };
}

export type SourceServer = Awaited<ReturnType<typeof startSourceServer>>;
export type App = Awaited<ReturnType<SourceServer['database']>>;
