import { expect, it } from 'vitest';
import { endRun } from '../../src/runs/jobs/attempt.ts';
import { SHOP, shop } from '../support/cupel.ts';
import { startReceiver } from './support.ts';

const project = ({ url }, sql = 'SELECT id, 10 / n AS share FROM silver.shop_a') => `
models: { m: { owner: ann@example.com, sql: "${sql}", rules: { low: { when: share < 0, then: block } } } }
destinations: { oncall: { kind: webhook, url: "${url}" } }`;
const typesOf = async (cupel) => (await cupel.rows('SELECT type FROM audit.alerts ORDER BY id')).flat();

it('alerts when a model fails, fails otherwise and recovers, and of each run as before', async () => {
  const receiver = await startReceiver();
  const env = { CUPEL_PUBLIC_URL: 'https://cupel.example.com/' };
  const cupel = await shop({ 'a.csv': 'id,n\n1,0\n' }, project(receiver), { env });
  const runWith = (n, request?) => {
    cupel.write({ 'a.csv': `id,n\n1,${n}\n` });
    return cupel.run(request);
  };
  const failed = await cupel.fails();
  await cupel.fails();
  await runWith(5, { dry_run: true });
  await runWith(-1);
  await runWith(-2);
  await runWith(1);
  await runWith(2);

  const types = 'run.failed model.failed run.failed run.blocked model.blocked run.blocked model.recovered'.split(' ');
  expect(await typesOf(cupel)).toEqual(types);
  const events = await receiver.events(types.length);
  const url = `https://cupel.example.com/#/runs/${failed.id}`;
  expect(events[1].data).toMatchObject({ table: 'gold.m', owner: 'ann@example.com', url, row: null });
  expect(events[1].text).toMatch(`gold.m failed. Owner: ann@example.com\n${url}\n`);
  expect(events[4].data).toMatchObject({ checks: ['low'], row: { id: '1', share: '-10' } });
  expect(events[4].text).toContain('"share":"-10"');
});

it('alerts of a failed step in a run that succeeds, and of the recovery when the edit is taken back', async () => {
  const receiver = await startReceiver();
  const cupel = await shop({ 'a.csv': 'id,n\n1,1\n' }, project(receiver));
  const { id } = await cupel.succeeds();
  await cupel.rows(`UPDATE cupel.runs SET status = 'running'`);
  await cupel.rows(`UPDATE cupel.steps SET status = 'failed', message = 'No.' WHERE node = 'gold.m'`);
  await endRun(cupel.service, id, { status: 'succeeded' });
  expect(await typesOf(cupel)).toEqual(['model.failed']);

  await cupel.apply(SHOP + project(receiver, 'SELECT id, 10 / (n - 1) AS share FROM silver.shop_a'));
  await cupel.fails();
  await cupel.apply(SHOP + project(receiver));
  await cupel.succeeds();
  expect(await typesOf(cupel)).toEqual(['model.failed', 'run.failed', 'model.failed', 'model.recovered']);
});

it('withholds the row of an alert once a column is dropped', async () => {
  const receiver = await startReceiver();
  const yaml = project(receiver, 'SELECT *, n AS share FROM silver.shop_a');
  const cupel = await shop({ 'a.csv': 'id,n,ssn\n1,-1,private\n' }, yaml);
  const alerts = async () => JSON.stringify((await cupel.client.GET('/v1/audit/alerts')).data);
  await cupel.blocks();
  expect(await alerts()).toContain('private');
  await cupel.apply(`${SHOP}tables: { shop_a: { from: shop.a, columns: { ssn: { drop: true } } } }${yaml}`);
  expect(await alerts()).not.toContain('private');
});

it('alerts of a blocked table only if it has an owner', async () => {
  const rules = 'rules: { low: { when: n < 0, then: block } }';
  const cupel = await shop(
    { 'a.csv': 'n\n-1\n', 'b.csv': 'n\n-2\n' },
    `tables: { a: { from: shop.a, owner: ann, ${rules} }, b: { from: shop.b, ${rules} } }
destinations: { oncall: { kind: webhook, url: "${(await startReceiver()).url}", events: [model.blocked] } }`,
  );
  await cupel.blocks();
  expect(await cupel.rows('SELECT data FROM audit.alerts')).toMatchObject([[{ table: 'silver.a', row: { n: '-1' } }]]);
});
