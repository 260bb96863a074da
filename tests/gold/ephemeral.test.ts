import { expect, it } from 'vitest';
import { SHOP, shop, stepOf } from '../support/cupel.ts';

const FILES = { 'a.csv': 'id,n\n1,10\n2,20\n3,-1\n' };
const project = (limit: number, reader: string) => `
models:
  good: { materialize: ephemeral, sql: "SELECT * FROM silver.shop_a WHERE n > ${limit} -- é" }
  doubled: { materialize: ephemeral, sql: "SELECT id, gold.good.n * 2 AS n FROM gold.good;" }
  m: { sql: ${JSON.stringify(reader)} }`;

it.each([
  'SELECT * FROM gold.doubled',
  'TABLE gold.doubled',
  'WITH doubled AS (SELECT 0 AS id), good AS (SELECT * FROM gold.doubled) SELECT good.* FROM good JOIN gold . /* é */ "good" g USING (id)',
  'SELECT DISTINCT id, (SELECT sum(n)::int FROM gold.good WHERE good.id = d.id) * 2 AS n FROM gold.doubled AS d(id, x)',
])('puts ephemeral models into %s', async (reader) => {
  const cupel = await shop(FILES, project(0, reader));
  const rows = () => cupel.rows('SELECT id::int, n::int FROM gold.m ORDER BY 1');
  await cupel.succeeds();
  expect(await rows()).toEqual([
    [1, 20],
    [2, 40],
  ]);
  expect(
    await cupel.rows(`SELECT table_name::text FROM information_schema.tables WHERE table_schema = 'gold'`),
  ).toEqual([['m']]);

  await cupel.apply(SHOP + project(15, reader));
  expect(stepOf(await cupel.succeeds(), 'gold.m').reason).toBe('Its definition changed.');
  expect(await rows()).toEqual([[2, 40]]);
  expect(stepOf(await cupel.succeeds(), 'gold.m').method).toBe('skipped');
});

it('follows changes through them, describes them, and places an error in the text as it was written', async () => {
  const cupel = await shop(FILES, project(0, 'SELECT * FROM gold.doubled'));
  await cupel.succeeds();
  cupel.write({ 'a.csv': 'id,n\n1,11\n2,20\n3,-1\n' });
  expect(stepOf(await cupel.succeeds(), 'gold.m').method).toBe('incremental');
  const { data } = await cupel.client.GET('/v1/models/{name}', { params: { path: { name: 'good' } } });
  expect(data).toMatchObject({ materialize: 'ephemeral', published: null, orphaned: false });

  await cupel.apply(SHOP + project(0, 'SELECT id FROM gold.doubled\nWHERE totl > 1'));
  expect((await cupel.fails()).error!.message).toContain(
    'models.m.sql, line 2, column 7: column "totl" does not exist',
  );
});

it.each([
  [
    'a: { materialize: ephemeral, sql: TABLE gold.b }, b: { materialize: ephemeral, sql: TABLE gold.a }',
    'cycle: gold.a → gold.b → gold.a',
  ],
  ['a: { materialize: ephemeral, sql: SELECT 1 AS id, key: id }', 'models.a.key: An ephemeral model has no rows'],
  ['a: { materialize: ephemeral, sql: SELECT FROM FROM }', 'models.a.sql, line 1, column 13'],
  [
    'a: { materialize: ephemeral, sql: SELECT 1 AS id }, b: { sql: SELECT 1 AS id, references: { id: { table: a } } }',
    'It is ephemeral',
  ],
])('refuses %s', async (models, message) => {
  const cupel = await shop(FILES);
  expect((await cupel.tryApply(`${SHOP}models: { ${models} }`)).error!.detail).toContain(message);
});
