import { readFileSync } from 'node:fs';
import { globSync } from 'tinyglobby';
import { expect, it } from 'vitest';
import { isReservedColumn } from '../../src/definitions/service-columns.ts';
import { call } from '../access/support.ts';
import { SHOP, shop, startCupel, stepOf } from '../support/cupel.ts';
import { KEY, ROOT } from '../support/process.ts';

const FILES = { 'a.csv': 'Id,n\n1,10\n' };

it('changes descriptions, tags and owners without building anything', async () => {
  const project = (more = '', ofColumn = '') => `
tables: { a: { from: shop.a, columns: { id: { type: integer, ${ofColumn} } } } }
models: { m: { sql: SELECT * FROM silver.a, ${more} } }`;
  const cupel = await shop(FILES, project());
  const comments = () =>
    cupel.rows(`SELECT col_description('silver.a'::regclass, 1), col_description('gold.m'::regclass, 2)`);
  await cupel.succeeds();
  await cupel.apply(
    SHOP +
      project(
        `owner: growth, tags: [a], optional: true, columns: { n: { description: "It's n" } }`,
        'description: The id',
      ),
  );
  const run = await cupel.succeeds();
  expect(['silver.a', 'gold.m'].map((node) => stepOf(run, node).method)).toEqual(['skipped', 'skipped']);
  expect(await comments()).toEqual([['The id', "It's n"]]);
  const query = '{ __schema { types { fields { description } } } }';
  expect((await call(cupel.address, KEY, 'POST', '/graphql', { query })).text).toContain("It's n");
  await cupel.apply(SHOP + project());
  await cupel.succeeds();
  expect(await comments()).toEqual([['Id', null]]);
});

it('selects by tag, in runs and schedules', async () => {
  const models = 'models: { x: { sql: SELECT 1 AS n, tags: [finance] }, y: { sql: SELECT 2 AS n } }\n';
  const cupel = await shop(FILES, `${models}schedules: { s: { cron: 0 0 1 1 *, select: ["tag:finance"] } }`);
  expect((await cupel.succeeds({ select: ['tag:finance'] })).steps.map(({ node }) => node)).toEqual(['gold.x']);
  const { error } = await cupel.client.POST('/v1/runs', { body: { select: ['tag:finanse'] } });
  expect(error!.detail).toContain('Unknown tag "tag:finanse". Did you mean "tag:finance"?');
});

it('leaves out the omitted columns, also when it follows changes', async () => {
  const model = (omit) =>
    `models: { m: { omit: [${omit}], sql: "SELECT *, row_number() OVER (PARTITION BY id) AS place FROM silver.shop_a" } }`;
  const cupel = await shop(FILES, model('place, id'));
  for (const [n, due] of [
    [10, 'full'],
    [11, 'full'],
    [12, 'incremental'],
  ]) {
    cupel.write({ 'a.csv': `Id,n\n1,${n}\n` });
    const { method } = stepOf(await cupel.succeeds(), 'gold.m');
    expect(await cupel.rows(`SELECT to_jsonb(m) - '_flags' FROM gold.m`)).toEqual([[{ n }]]);
    expect(method).toBe(due);
  }
  await cupel.apply(SHOP + model('plase'));
  expect((await cupel.fails()).error!.message).toContain(
    'models.m.omit: The query has no column "plase". Did you mean "place"?',
  );
});

it('keeps a header that starts with an underscore, or refuses it, for every such word in Cupel’s own SQL', async () => {
  const source = globSync('src/{build,publish,serving,lineage}/**/*.ts', { cwd: ROOT, absolute: true }).map((file) =>
    readFileSync(file, 'utf8'),
  );
  const names = [...new Set(['_fivetran_synced', '_id', ...source.join().match(/\b_[a-z][a-z_]*[a-z]\b/g)!])].filter(
    (name) => !isReservedColumn(name),
  );
  const cupel = await startCupel();
  const row = (id, value) => `${id},${names.map(() => value)}\n`;
  const columns = Object.fromEntries(names.map((name) => [name, { type: 'integer' }]));
  const rules = { negative: { when: '_id < 0', then: 'quarantine' } };
  await cupel.apply(
    JSON.stringify({
      sources: { shop: { kind: 'files', path: '.', mode: 'merge', streams: { a: { glob: 'a*.csv' } } } },
      tables: { a: { from: 'shop.a', key: 'id', history: true, columns, rules, gates: { max_rejected: '100%' } } },
      models: {
        m: { sql: 'SELECT * FROM silver.a', rules: { big: { when: '_id > 5' } } },
        k: { sql: 'SELECT * FROM silver.a', key: 'id' },
      },
    }),
  );
  const loads = [
    row(1, 1) + row(1, 1) + row(2, 2) + row(2, 3) + row(3, -1) + row(4, 'x'),
    row(1, 7) + row(5, 5),
    row(1, 8) + row(5, 5),
  ];
  let run;
  for (const [at, rows] of loads.entries()) {
    cupel.write({ [`a${at}.csv`]: `id,${names}\n${rows}` });
    run = await cupel.succeeds();
  }
  const expected = (last) =>
    [
      [1, last],
      [2, 3],
      [4, null],
      [5, 5],
    ].map(([id, value]) => [id, ...names.map(() => value)]);
  const rowsOf = (table) => cupel.rows(`SELECT id::int, ${names} FROM ${table} ORDER BY 1`);
  for (const table of ['silver.a', 'gold.m', 'gold.k']) expect(await rowsOf(table)).toEqual(expected(8));
  await cupel.client.POST('/v1/runs/{id}/rollback', { params: { path: { id: run!.id }, query: { wait: true } } });
  for (const table of ['silver.a', 'gold.m', 'gold.k']) expect(await rowsOf(table)).toEqual(expected(7));

  const { error } = await cupel.tryApply(`${SHOP}tables: { a: { from: shop.a0, columns: { _line: {} } } }`);
  expect(error!.detail).toContain('tables.a.columns._line: Cupel uses this name itself.');
});
