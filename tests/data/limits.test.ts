import { once } from 'node:events';
import { get } from 'node:http';
import { beforeAll, expect, it } from 'vitest';
import { startCupel } from '../support/cupel.ts';
import { afterFile, eventually } from '../support/sandbox.ts';
import { apiAt, HEADERS } from './support.ts';

const cleanup = afterFile();
let cupel;
let api;
/** A second service, whose queries time out after a second. */
let impatient;
beforeAll(async () => {
  cupel = await startCupel({ cleanup });
  const views = {
    endless: 'SELECT generate_series(1, 2000000000) AS n, repeat(chr(120), 1000) AS filler',
    breaking: 'SELECT n, 1 / (n - 100000) AS boom FROM generate_series(1, 100000) n',
    sleepy: 'SELECT pg_sleep(600)::text AS nothing',
    huge: 'SELECT n, repeat(chr(120), 1000000) AS filler FROM generate_series(1, 70) n',
  };
  const models = Object.entries(views).map(([name, sql]) => [name, { sql, materialize: 'view' }]);
  await cupel.apply(JSON.stringify({ models: { ...Object.fromEntries(models), small: { sql: 'SELECT 1 AS n' } } }));
  await cupel.succeeds();
  api = apiAt(cupel.address);
  impatient = await startCupel({ cleanup, workers: false, env: { DATABASE_URL: cupel.url, CUPEL_QUERY_TIMEOUT: '1' } });
});

const backends = (view) =>
  cupel.value(`SELECT count(*)::int FROM pg_stat_activity WHERE datname = $1 AND state = 'active' AND query ~ $2`, [
    cupel.name,
    `"gold"."${view}"`,
  ]);
/** Starts a download, and reads nothing of it. */
const stall = (address, view) =>
  get(`${address}/v1/data/gold/${view}?format=csv`, { headers: HEADERS }, () => undefined).on('error', () => undefined);

it('stops a query at the timeout', async () => {
  const { refusal, get: read } = apiAt(impatient.address);
  const [error, response] = await Promise.all([
    refusal('{ gold { sleepy { nodes { nothing } } } }'),
    read('gold.sleepy'),
  ]);
  expect(error).toMatch(/^query_timeout: .*after 1 s.*CUPEL_QUERY_TIMEOUT/);
  expect(response.status).toBe(504);
});

it('refuses an answer that is too large to hold', async () => {
  expect(await (await api.get('gold.huge', 'order_by=n')).json()).toMatchObject({ code: 'too_costly' });
});

it('runs while readers hold every connection they may, and frees those of exports that are abandoned', async () => {
  const locker = await cupel.session();
  await locker('BEGIN; LOCK gold.small');
  const queries = Array.from({ length: 30 }, (_none, index) => api.json('gold.small', { 'n.neq': index + 2 }));
  const exports = ['endless', 'endless', 'sleepy', 'sleepy'].map((view) => stall(cupel.address, view));
  await eventually(
    async () => String([await backends('small'), await backends('endless'), await backends('sleepy')]) === '8,2,2',
  );

  await cupel.apply('models: { other: { sql: SELECT 2 AS n } }', 'other');
  await cupel.succeeds({ select: ['other'] });
  await locker('ROLLBACK');
  for (const { items } of await Promise.all(queries)) expect(items).toEqual([{ n: 1 }]);
  for (const download of exports) download.destroy();
  await eventually(async () => (await backends('endless')) + (await backends('sleepy')) === 0);
  expect(await api.text('gold.other', 'format=csv')).toBe('n\n2\n');
});

it('turns away an export that finds no connection in time', async () => {
  const exports = Array.from({ length: 4 }, () => stall(impatient.address, 'endless'));
  await Promise.all(exports.map((download) => once(download, 'response')));
  const response = await apiAt(impatient.address).get('gold.small', 'format=csv');
  expect(await response.json()).toMatchObject({ status: 503, code: 'readers_busy' });
  for (const download of exports) download.destroy();
});

it('breaks the connection if an export fails midway, and does not keep the part', async () => {
  for (const attempt of [1, 2]) {
    const download = api.get('gold.breaking', 'format=csv').then((response) => response.text());
    await expect(download, `attempt ${attempt}`).rejects.toThrow(/terminated|fetch failed/);
  }
});
