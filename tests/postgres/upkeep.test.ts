// The source's server must come to no harm.
import { expect, it } from 'vitest';
import { startCupel } from '../support/cupel.ts';
import { startHttp } from '../support/http-server.ts';
import { afterTest } from '../support/sandbox.ts';
import { expectSame, methodsOf, sourceServer, summaryOf } from './support.ts';

const { server, start } = sourceServer();
const other = sourceServer().server;
const T = 'CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1);';
const BY_SECRET = { url: '${secret:DB}' };

async function startWithSecret() {
  const hook = { destinations: { hook: { kind: 'webhook', url: (await startHttp(afterTest, () => 'ok')).address } } };
  const started = await start(T, BY_SECRET, hook);
  const { cupel, app } = started;
  const put = (value: string) =>
    cupel.client.PUT('/v1/secrets/{name}', { params: { path: { name: 'DB' } }, body: { value } });
  await put(app.url);
  await started.mirrors('t');
  const elsewhere = await (await other()).database(afterTest);
  await elsewhere.query(`${T} INSERT INTO t VALUES (2)`);
  const alerts = async () =>
    (await cupel.rows(`SELECT a::text FROM audit.alerts a WHERE type = 'cleanup.failed'`)).flat();
  return { ...started, put, elsewhere, alerts };
}

it('drops its slot when its definition or its secret leads to another server, and not for a new password', async () => {
  const { cupel, app, define, put, elsewhere, alerts } = await startWithSecret();
  const slots = await app.slots();
  await app.admin(`ALTER ROLE ${app.name} PASSWORD 'renewed'`);
  const url = Object.assign(new URL(app.url), { password: 'renewed' }).href;
  await put(url);
  expect(await app.slots()).toEqual(slots);

  await put(elsewhere.url);
  expect([await app.slots(), await app.published()]).toEqual([[], []]);
  await cupel.succeeds();
  await expectSame(cupel, elsewhere, 't');
  await define({ url });
  expect([await elsewhere.slots(), await elsewhere.published()]).toEqual([[], []]);
  await cupel.succeeds();
  await expectSame(cupel, app, 't');
  expect(await alerts()).toEqual([]);
});

it('raises an alert for a slot that it left when its url changed unseen', async () => {
  const { cupel, app, elsewhere, alerts } = await startWithSecret();
  const { vault, catalog } = cupel.service.database;
  // As a new value in the environment would.
  await vault.store(catalog, 'DB', elsewhere.url);
  await cupel.succeeds({ dry_run: true });
  expect(await alerts()).toEqual([]);
  await cupel.succeeds();
  await cupel.succeeds();
  await expectSame(cupel, elsewhere, 't');
  expect(await alerts()).toEqual([expect.stringMatching(`${(await server()).port}.*${(await app.slots())[0]}`)]);
});

it('says how to drop its slot if its secret went before it', async () => {
  const { cupel, app } = await startWithSecret();
  await cupel.client.DELETE('/v1/secrets/{name}', { params: { path: { name: 'DB' } } });
  expect((await cupel.apply('{}')).warnings).toEqual([
    expect.stringMatching(`DB is not set.*pg_drop_replication_slot..${(await app.slots())[0]}`),
  ]);
});

it('gives up a slot whose changes the server cannot hand over', async () => {
  const { app, mirrors } = await start(T);
  await mirrors('t');
  const slots = await app.slots();
  await app.admin(`ALTER ROLE ${app.name} SET work_mem = '64kB'; ALTER ROLE ${app.name} SET temp_file_limit = 0`);
  await app.query('INSERT INTO t SELECT generate_series(2, 10000)');
  expect(summaryOf(await mirrors('t'))).toContain('Read whole');
  expect(await app.slots()).toEqual([expect.not.stringContaining(slots[0])]);
  await app.query('DELETE FROM t WHERE id = 1');
  expect(methodsOf(await mirrors('t'), 't')).toEqual(['incremental', 1, 'incremental']);
});

it('does not publish a table whose next partition would refuse updates', async () => {
  const { app, mirrors } = await start(`CREATE TABLE p (id int NOT NULL UNIQUE, n int) PARTITION BY RANGE (id);
    CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (10); ALTER TABLE p1 REPLICA IDENTITY FULL`);
  const run = await mirrors('p');
  await app.query('CREATE TABLE p2 PARTITION OF p DEFAULT; INSERT INTO p VALUES (11, 1); UPDATE p SET n = 2');
  expect(summaryOf(run)).toContain('a new partition would lack a replica identity');
  await mirrors('p');
});

it('reads only the listed tables of the database that Cupel lives in', async () => {
  const app = await (await server()).database(afterTest);
  await app.admin(`ALTER ROLE ${app.name} CREATEROLE`);
  await app.query(T);
  const cupel = await startCupel({ env: { DATABASE_URL: app.url } });
  const define = (more = {}) =>
    cupel.apply(JSON.stringify({ sources: { app: { kind: 'postgres', url: app.url, ...more } } }));
  await define();
  expect((await cupel.fails()).error.message).toContain('List yours as `streams`');
  await define({ streams: { t: {} } });
  await cupel.succeeds();
  await app.query('UPDATE t SET id = 2');
  expect(methodsOf(await cupel.succeeds(), 't')[0]).toBe('incremental');
  expect([await app.query('SELECT id FROM silver.app_t'), await app.published()]).toEqual([[['2']], ['t']]);
});
