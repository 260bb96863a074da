import { expect, it } from 'vitest';
import { shop, stepOf } from '../support/cupel.ts';

const PROJECT = `
tables: { a: { from: shop.a, key: id, gates: { max_rejected: 100% } } }
models: { m: { sql: "SELECT count(*) AS n, sum(n) AS total FROM silver.a" } }`;

it.each([
  ['no key', '1,1 2,5 4,4', '1,1 2,5 4,4', 0],
  ['an unchanged row', '1,1 1,1 2,2 3,3', '1,1 2,2 3,3', 0],
  ['a changed key, while another goes', '1,1 2,5 2,6', '1,1 2,6', 1],
  ['a key whose first row is unchanged', '1,1 2,2 2,6 3,3', '1,1 2,6 3,3', 1],
  ['a new key', '1,1 2,2 3,3 4,4 4,5', '1,1 2,2 3,3 4,5', 1],
  ['a key, beside a row that has none', ',9 1,1 1,7 2,2', '1,7 2,2', 2],
])('keeps one row for each key when a new version of a file repeats %s', async (_what, given, kept, quarantined) => {
  const csv = (rows: string) => ({ 'a.csv': `id,n\n${rows.replaceAll(' ', '\n')}\n` });
  const cupel = await shop(csv('1,1 2,2 3,3'), PROJECT);
  await cupel.succeeds();
  cupel.write(csv(given));
  const rows = kept.split(' ').map((row) => row.split(',').map(Number));
  expect(stepOf(await cupel.succeeds(), 'silver.a').rows).toMatchObject({ out: rows.length, quarantined });
  expect(await cupel.rows('SELECT id::int, n::int FROM silver.a ORDER BY 1')).toEqual(rows);
  expect(await cupel.rows('SELECT n::int, total::int FROM gold.m')).toEqual([
    [rows.length, rows.reduce((sum, [, n]) => sum + n, 0)],
  ]);
});
