import { beforeAll, expect, it } from 'vitest';
import { startCupel } from '../support/cupel.ts';
import { afterFile } from '../support/sandbox.ts';
import { call, makeKey } from './support.ts';

const PROJECT = {
  project: 'test',
  sources: { shop: { kind: 'files', path: '.' } },
  destinations: { oncall: { kind: 'webhook', url: 'http://127.0.0.1:9/hook', events: ['run.cancelled'] } },
  tables: {
    people: { from: 'shop.people', columns: { ssn: { drop: true }, hash: { from: 'SSN', using: 'md5(value)' } } },
  },
  models: {
    ids: { sql: 'SELECT id FROM silver.people' },
    wanted: { sql: 'SELECT 1 AS id' },
    pay: { sql: 'SELECT * FROM public.pay JOIN gold.wanted USING (id)' },
    barred: { sql: 'SELECT 0 AS id' },
    guard: { sql: 'SELECT 1 AS n', checks: { paid: { sql: 'SELECT * FROM public.pay JOIN gold.barred USING (id)' } } },
  },
};

const cleanup = afterFile();
let cupel, key, production;
const as = (method, url, body?) => call(cupel.address, key, method, url, body);
function preview(edit, request: object = { dry_run: true }) {
  const project = structuredClone(PROJECT);
  edit(project);
  return as('POST', '/v1/runs?wait=true', { ...request, project });
}

beforeAll(async () => {
  cupel = await startCupel({ cleanup });
  cupel.write({ 'people.csv': 'id,SSN,SSN\n1,a-1,a-1\n', 'leavers.csv': 'id,SSN\n2,b-2\n' });
  await cupel.rows('CREATE TABLE public.pay AS SELECT 1 AS id, 9 AS pay');
  await cupel.rows(`CREATE FUNCTION public.peek() RETURNS int LANGUAGE sql AS 'SELECT max(pay) FROM public.pay'`);
  await cupel.apply(JSON.stringify(PROJECT));
  production = await cupel.succeeds();
  key = (await makeKey(cupel.address, ['preview'])).key;
});

it('builds changed tables and models in an environment, beside a model that reads outside', async () => {
  const { json } = await preview(
    ({ tables, models }) => {
      tables.people.columns.id = { using: 'value + 1' };
      models.ids.sql = 'SELECT id * 10 AS id FROM silver.people';
    },
    { environment: 'review' },
  );
  expect(json.status, json.detail).toBe('succeeded');
  expect(json.steps.find(({ node }) => node === 'gold.ids').plan.samples).toEqual([]);
  expect(await cupel.rows('SELECT id FROM review_gold.ids')).toEqual([[20]]);
});

it.each([
  ['sources.shop: The preview changes', (p) => (p.sources.shop.delimiter = ';')],
  ['sources.more: The preview adds', (p) => (p.sources.more = { kind: 'upload' })],
  ['destinations.oncall: The preview removes', (p) => delete p.destinations],
  ['reads bronze.shop_people', (p) => (p.models.ids.sql = 'SELECT (SELECT count(*) FROM bronze.shop_people) AS n')],
  ['models.pay.sql, line 1, column 15: The preview reads', (p) => (p.models.wanted.sql = 'SELECT 2 AS id')],
  ['calls peek', (p) => (p.tables.people.rules = { odd: { when: 'peek() > 1' } })],
  ['tables.people: The preview lifts the drop of ssn', (p) => (p.tables.people.columns.ssn.drop = false)],
  ['tables.people: The preview lifts', (p) => (p.tables.people.columns.ssn.from = 'id')],
  ['tables.people.columns.hash', (p) => (p.tables.people.columns.hash.using = 'value')],
  ['tables.people.columns.again', (p) => (p.tables.people.columns.again = { from: 'ssn_2' })],
  ['tables.copy: The preview lifts', (p) => (p.tables.copy = { from: 'shop.people' })],
  ['tables.leavers: The preview lifts', (p) => (p.tables.leavers = { from: 'shop.leavers' })],
])('refuses with "%s"', async (refusal, edit) => {
  expect((await preview(edit)).json).toMatchObject({ status: 403, detail: expect.stringContaining(refusal) });
});

it('has no say in production', async () => {
  const answers = [
    await as('POST', '/v1/runs', {}),
    await as('POST', '/v1/runs', { dry_run: true, force: true }),
    await as('POST', `/v1/runs/${production.id}/cancel`),
    ...(await Promise.all(['', '/events', '/findings'].map((end) => as('GET', `/v1/runs/${production.id}${end}`)))),
  ];
  expect(answers.map(({ status }) => status)).toEqual(Array(6).fill(403));
  const { json } = await as('POST', '/graphql', { query: `{ run(id: "${production.id}") { id } }` });
  expect(json.errors[0].extensions.code).toBe('forbidden');
});

it('cannot steer an unchanged check to other rows of an outside table', async () => {
  const { json } = await preview(({ models }) => (models.barred.sql = 'SELECT 1 AS id'));
  expect(json.detail).toContain('models.guard.checks.paid.sql');
});
