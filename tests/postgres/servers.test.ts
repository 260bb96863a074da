// Each of these needs a server of its own.
import { expect, it } from 'vitest';
import { type Cupel, startCupel } from '../support/cupel.ts';
import { afterTest, eventually } from '../support/sandbox.ts';
import { startSourceServer } from './server.ts';
import { methodsOf, summaryOf } from './support.ts';

const T = 'CREATE TABLE t (id serial PRIMARY KEY); INSERT INTO t DEFAULT VALUES;';

async function start(schema: string, major?: number) {
  const [cupel, server] = await Promise.all([startCupel(), startSourceServer(afterTest, {}, major)]);
  const app = await server.database(afterTest);
  await app.query(schema);
  const define = (spec: object = {}) =>
    cupel.apply(JSON.stringify({ sources: { app: { kind: 'postgres', url: app.url, ...spec } } }));
  await define();
  return { cupel, server, app, define, session: () => server.session(afterTest, app.name) };
}

const idsIn = async (cupel: Cupel) => (await cupel.rows('SELECT id FROM silver.app_t ORDER BY 1')).flat();

it('goes on after a restart, and starts afresh once the server is restored with its slot', async () => {
  const { cupel, server, session } = await start(T);
  await cupel.succeeds();
  await server.restart('data', 'backup');
  await (
    await session()
  )('INSERT INTO t VALUES (2)');
  expect(methodsOf(await cupel.succeeds(), 't')).toEqual(['incremental', 1, 'incremental']);
  await server.restart('backup', 'data');
  // Its log grows past the place that Cupel had reached.
  await (
    await session()
  )(`INSERT INTO t VALUES (3); SELECT pg_logical_emit_message(true, 'filler', repeat('x', 1000000))`);
  expect(summaryOf(await cupel.succeeds())).toContain('the log no longer has all its changes');
  expect(await idsIn(cupel)).toEqual([1, 3]);
});

it('gets by a cursor of numbers, on a standby, a row that commits after later ones', async () => {
  const { cupel, server, app, define, session } = await start(T);
  const at = `127.0.0.1:${await server.startStandby(afterTest)}`;
  const [primary, late, standby] = [
    await session(),
    await session(),
    await server.session(afterTest, app.name, 'postgres', at),
  ];
  await define({ url: server.urlOf(app.name, app.name, at), streams: { t: { cursor: 'id' } } });
  const runAfter = async (write: Promise<unknown>) => {
    await write;
    await eventually(async () => (await standby('TABLE t')).length === (await primary('TABLE t')).length);
    return methodsOf(await cupel.succeeds(), 't')[0];
  };
  expect(await runAfter(late('BEGIN; INSERT INTO t DEFAULT VALUES'))).toBe('full');
  for (let round = 0; round < 3; round++)
    expect(await runAfter(primary('INSERT INTO t DEFAULT VALUES'))).toBe('incremental');
  await runAfter(late('COMMIT'));
  expect(await idsIn(cupel)).toEqual([1, 2, 3, 4, 5]);
});

it('does not publish a table whose updates Postgres 18 would then refuse', async () => {
  const { cupel, app } = await start(
    `${T} ALTER TABLE t REPLICA IDENTITY FULL, ADD twice int GENERATED ALWAYS AS (2 * id) STORED`,
    18,
  );
  const run = await cupel.succeeds();
  await app.query('UPDATE t SET id = 2');
  expect(summaryOf(run)).toContain('REPLICA IDENTITY DEFAULT');
  await app.query('ALTER TABLE t REPLICA IDENTITY DEFAULT');
  expect(summaryOf(await cupel.succeeds())).toContain('1 table by log');
  await app.query('UPDATE t SET id = 3');
  await cupel.succeeds();
  expect(await cupel.rows('SELECT id, twice FROM silver.app_t')).toEqual([[3, 6]]);
});
