import { expect, it } from 'vitest';
import { summaryOf } from '../../src/cli/summary.ts';
import { SHOP, shop, stepOf } from '../support/cupel.ts';

const spend = (orders: number, more = '') => ({ 'a.csv': `id,spend,orders\n1,10,${orders}\n${more}` });
const project = (ratio: string, more = '') => `
tables: { a: { from: shop.a, key: id } }
models:
  ratio: { optional: true, key: id, ${ratio} }
  best: { sql: "SELECT max(ratio) AS ratio, (SELECT sum(orders) FROM silver.a) AS orders FROM gold.ratio" }
  finance: { sql: SELECT sum(orders) AS orders FROM silver.a }
  ${more}`;
const DIVIDES = 'sql: "SELECT id, spend / orders AS ratio FROM silver.a"';
const SAFE = 'sql: "SELECT id, spend / greatest(orders, 1) AS ratio FROM silver.a"';
const STATE =
  'SELECT (SELECT ratio::int FROM gold.ratio WHERE id = 1), ratio::int, best.orders::int, finance.orders::int FROM gold.best, gold.finance';

it.each([
  ['failed', DIVIDES],
  ['blocked', `${SAFE}, rules: { high: { when: ratio > 9, then: block }, noted: { when: ratio > 8 } }`],
  // This one fails only once what follows has been built.
  ['blocked', `${SAFE}, checks: { high: { sql: SELECT * FROM gold.best WHERE ratio > 9 } }`],
])('publishes the rest when an optional model is %s: %s', async (status, ratio) => {
  const cupel = await shop(spend(2), project(ratio));
  const stale = async () =>
    (await cupel.client.GET('/v1/models'))
      .data!.items.filter(({ published }) => published?.stale)
      .map(({ name }) => name);
  await cupel.succeeds();
  cupel.write(spend(0));
  for (let again = 0; again < 2; again++) {
    const run = await cupel.succeeds();
    expect(['gold.ratio', 'gold.best'].map((node) => stepOf(run, node).status)).toEqual([status, 'skipped']);
    expect(await cupel.rows(STATE)).toEqual([[5, 5, 2, 0]]);
    expect(await stale()).toEqual(['best', 'ratio']);
    expect(summaryOf(run, { checks: [], warnings: [] })).toMatch(/Left stale.*gold.ratio[^]*the rest left as it was/);
    expect(await cupel.rows('SELECT rule FROM audit.anomalies WHERE NOT monitor')).toEqual([]);
  }
  cupel.write(spend(5));
  await cupel.succeeds();
  expect(await cupel.rows(STATE)).toEqual([[2, 2, 5, 5]]);
  expect(await stale()).toEqual([]);
});

it('lets the parent of a stale model lose a key, and checks the reference again later', async () => {
  const cupel = await shop(
    spend(2, '2,1,1\n'),
    project(`${DIVIDES}, references: { id: { table: silver.a, then: block } }`),
  );
  const keys = () =>
    cupel.value(`SELECT count(*)::int FROM pg_constraint WHERE conrelid = 'gold.ratio'::regclass AND contype = 'f'`);
  await cupel.succeeds();
  cupel.write(spend(0));
  await cupel.succeeds();
  expect([await cupel.value('SELECT count(*)::int FROM gold.ratio'), await keys()]).toEqual([2, 0]);
  cupel.write(spend(1));
  await cupel.succeeds();
  expect([await cupel.value('SELECT count(*)::int FROM gold.ratio'), await keys()]).toEqual([1, 1]);
});

it.each([
  ['another model fails too', 'other: { sql: SELECT 1 / orders AS n FROM silver.a }'],
  [
    'a view that follows it would show new rows unchecked',
    'both: { materialize: view, sql: SELECT orders FROM gold.ratio JOIN silver.a USING (id), rules: { none: { when: orders = 0, then: block } } }',
  ],
])('publishes nothing if %s', async (_why, more) => {
  const cupel = await shop(spend(2), project(DIVIDES, more));
  await cupel.succeeds();
  cupel.write(spend(0));
  await cupel.fails();
  expect(await cupel.rows(STATE)).toEqual([[5, 5, 2, 2]]);
});

it('holds up no first run, and is refused on a view', async () => {
  const cupel = await shop(spend(0), project(DIVIDES));
  await cupel.succeeds();
  expect(await cupel.rows(`SELECT to_regclass('gold.best')::text, orders::int FROM gold.finance`)).toEqual([[null, 0]]);
  const { error } = await cupel.tryApply(SHOP + project(`${DIVIDES}, materialize: view`));
  expect(error!.detail).toContain('A view cannot keep its last version');
});
