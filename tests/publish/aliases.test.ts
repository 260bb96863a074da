import { expect, it } from 'vitest';
import { SHOP, shop } from '../support/cupel.ts';
import { afterTest, asSuperuser, uniqueName } from '../support/sandbox.ts';

const FILES = { 'a.csv': 'id,n\n1,10\n' };
const project = (columns = 'id, n', alias = 'Mart.Orders') => `
models:
  m: { alias: ${alias}, sql: "SELECT ${columns} FROM silver.shop_a" }
  v: { alias: Mart.v, materialize: view, sql: SELECT * FROM gold.m }`;

it('shows a model under its alias through changes of shape, a rollback, a new alias and a drop', async () => {
  const cupel = await shop(FILES, project());
  const rows = () => cupel.rows(`SELECT to_jsonb(t), to_jsonb(v) FROM "Mart"."Orders" t, "Mart".v`);
  await cupel.succeeds();
  for (const [columns, row] of [
    ['id, n, 5 AS more', { id: 1, n: 10, more: 5 }],
    ['id, n::text AS n, 5 AS more', { id: 1, n: '10', more: 5 }],
    ['id', { id: 1 }],
  ] as const) {
    await cupel.apply(SHOP + project(columns));
    await cupel.succeeds();
    expect(await rows()).toEqual([[row, row]]);
  }
  cupel.write({ 'a.csv': 'id,n\n2,10\n' });
  const { id } = await cupel.succeeds();
  expect(await rows()).toEqual([[{ id: 2 }, { id: 2 }]]);
  await cupel.client.POST('/v1/runs/{id}/rollback', { params: { path: { id }, query: { wait: true } } });
  expect(await rows()).toEqual([[{ id: 1 }, { id: 1 }]]);

  const views = () => cupel.rows(`SELECT viewname::text FROM pg_views WHERE schemaname = 'Mart' ORDER BY 1`);
  await cupel.apply(SHOP + project('id, n', 'Mart.other'));
  await cupel.succeeds();
  expect(await views()).toEqual([['other'], ['v']]);
  await cupel.client.DELETE('/v1/models/{name}', { params: { path: { name: 'v' }, query: { drop: true } } });
  expect(await views()).toEqual([['other']]);
});

it('lets exactly those read it who may read the model', async () => {
  const role = uniqueName('analyst');
  await asSuperuser(`CREATE ROLE ${role}; GRANT ${role} TO cupel`);
  afterTest(() => asSuperuser(`DROP ROLE ${role}`));
  const cupel = await shop(FILES, project(), {});
  await cupel.succeeds();
  const analyst = await cupel.session();
  await analyst(`SET ROLE ${role}`);
  await expect(analyst('TABLE "Mart"."Orders"')).rejects.toThrow('permission denied for table m');
  await cupel.rows(`GRANT SELECT ON gold.m TO ${role}`);
  expect(await analyst('SELECT n::int FROM "Mart"."Orders"')).toEqual([[10]]);
});

it('replaces nothing of anyone else’s, also where its own view has been replaced', async () => {
  const cupel = await shop(FILES, project(), {});
  await cupel.rows(
    'CREATE SCHEMA "Mart"; CREATE TABLE "Mart"."Orders" AS SELECT 7 AS own; CREATE VIEW "Mart".v AS SELECT 8',
  );
  for (const dry_run of [true, false])
    expect((await cupel.blocks({ dry_run })).error!.message).toContain('in the way of aliases: Mart.Orders, Mart.v.');
  await cupel.rows('ALTER SCHEMA "Mart" RENAME TO earlier');
  await cupel.succeeds();
  await cupel.rows('DROP VIEW "Mart"."Orders"; CREATE VIEW "Mart"."Orders" AS SELECT 9 AS own FROM gold.m');
  cupel.write({ 'a.csv': 'id,n\n1,11\n' });
  expect((await cupel.blocks()).error!.message).toContain('in the way of aliases: Mart.Orders.');
  expect(await cupel.rows('SELECT * FROM "Mart"."Orders", earlier."Orders"')).toEqual([[9, 7]]);
});

it.each([
  ['gold.other', "The schema gold is Cupel's own."],
  ['Mart.v', 'gold.m has this alias too.'],
])('refuses the alias %s', async (alias, message) => {
  const cupel = await shop(FILES);
  expect((await cupel.tryApply(SHOP + project('id', alias))).error!.detail).toContain(message);
});

it('passes an alias on to a renamed model, and back', async () => {
  const named = (name: string) => `models: { ${name}: { alias: mart.orders, sql: "SELECT '${name}' AS own" } }`;
  const cupel = await shop(FILES, '', {});
  for (const name of ['old', 'renamed', 'old']) {
    await cupel.apply(SHOP + named(name));
    await cupel.succeeds({ dry_run: true });
    await cupel.succeeds();
    expect(await cupel.rows('TABLE mart.orders')).toEqual([[name]]);
  }
  await cupel.client.DELETE('/v1/models/{name}', { params: { path: { name: 'renamed' }, query: { drop: true } } });
  expect(await cupel.rows(`SELECT own, to_regclass('gold.renamed')::text FROM mart.orders`)).toEqual([['old', null]]);
});

it('notices that an alias is replaced or gone, although nothing else has changed', async () => {
  const cupel = await shop(FILES, project(), {});
  await cupel.succeeds();
  await cupel.rows('DROP VIEW "Mart"."Orders"; CREATE TABLE "Mart"."Orders" AS SELECT 7 AS id');
  expect((await cupel.blocks()).error!.message).toContain('in the way of aliases: Mart.Orders.');
  await cupel.rows('DROP SCHEMA "Mart" CASCADE');
  await cupel.succeeds();
  expect(await cupel.rows('SELECT t.id::int, v.n::int FROM "Mart"."Orders" t, "Mart".v')).toEqual([[1, 10]]);
});
