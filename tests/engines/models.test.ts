import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { stepOf, worked } from '../support/cupel.ts';
import { openAccount } from '../support/snowflake/account.ts';
import { afterTest } from '../support/sandbox.ts';
import { keepEngines } from '../../src/publish/engine/upkeep.ts';
import { cluster, lake } from './support.ts';

const BY_CITY =
  'SELECT city, sum(cost) AS cost FROM silver.clicks JOIN silver.customers USING (customer_id) GROUP BY city';
const TOP = 'SELECT city, cost::text FROM gold.top_cities ORDER BY 1';
const ON_ENGINE = 'SELECT city, cost FROM iceberg.gold.cost_by_city ORDER BY 1';

/** Clicks on the engine and customers in Postgres, joined on the engine and read in Postgres again. */
async function start(more = '') {
  const cupel = await lake();
  const project = (model = `engine: lake, sql: "${BY_CITY}"`) => `
sources:
  shop: { kind: files, path: . }
  web: { kind: engine, engine: lake, streams: { clicks: { table: iceberg.raw.clicks, mode: merge, cursor: day } } }
tables:
  customers: { from: shop.customers, key: customer_id }
  clicks: { from: web.clicks, key: click_id, references: { customer_id: { table: customers, then: block } } }
models:
  cost_by_city: { key: city, conserves: { cost: silver.clicks.cost }, ${model} }
  top_cities: { sql: SELECT * FROM gold.cost_by_city ORDER BY cost DESC LIMIT 2, rules: { huge: { when: cost > 1000, then: block } } }
${more}`;
  cupel.write({ 'customers.csv': 'customer_id,city\n1,Lisbon\n2,Porto\n' });
  await cupel.trino(
    'CREATE TABLE iceberg.raw.clicks (click_id bigint, customer_id integer, cost decimal(10,2), day date)',
  );
  const click = (id: number, customer: number, cost: string, day = id) =>
    cupel.trino(`INSERT INTO iceberg.raw.clicks VALUES (${id}, ${customer}, ${cost}, DATE '2026-01-0${day}')`);
  await click(1, 1, '1.10');
  await click(2, 2, '2.20');
  await cupel.define(project());
  const both = async () => [await cupel.trino(ON_ENGINE), await cupel.rows(TOP)];
  await cupel.succeeds();
  return { ...cupel, project, click, both };
}

const FIRST = [
  ['Lisbon', '1.10'],
  ['Porto', '2.20'],
];

describe.skipIf(!cluster)('a group on both sides', () => {
  it('reads this run’s candidates across, and shows nothing until every check has passed', async () => {
    const cupel = await start();
    expect(await cupel.both()).toEqual([FIRST, FIRST]);
    expect(worked(await cupel.succeeds())).toEqual([]);

    await cupel.click(3, 3, '5000');
    expect((await cupel.blocks()).error.message).toContain('customer_id_reference');
    cupel.write({ 'customers.csv': 'customer_id,city\n1,Lisbon\n2,Porto\n3,Faro\n' });
    expect((await cupel.blocks()).error.message).toContain('the rule huge');
    expect(await cupel.both()).toEqual([FIRST, FIRST]);
    expect(await cupel.trino('SELECT count(*) FROM iceberg.silver.clicks')).toEqual([[2]]);
    expect(await cupel.value('SELECT count(*)::int FROM silver.customers')).toBe(2);

    await cupel.click(3, 3, '3.30', 4);
    expect(stepOf(await cupel.succeeds(), 'gold.cost_by_city').rows).toMatchObject({
      inserted: 1,
      updated: 0,
      deleted: 0,
    });
    expect(await cupel.both()).toEqual([
      [['Faro', '3.30'], ...FIRST],
      [['Faro', '3.30'], FIRST[1]],
    ]);
    expect(await cupel.stored()).toEqual(['gold_cost_by_city', 'silver_clicks', 'versions']);

    await cupel.define(cupel.project(`engine: lake, sql: "SELECT city, cost FROM silver.clicks, silver.customers"`));
    expect((await cupel.blocks()).error.message).toMatch(
      /9 rows for 3 values of its key[^]*sums to 19.80 but silver.clicks.cost sums to 6.60/,
    );

    const lineage = await cupel.client.GET('/v1/lineage', { params: { query: { node: 'gold.top_cities' } } });
    expect(lineage.data.nodes.map(({ id }) => id)).toEqual(
      expect.arrayContaining(['source.web.clicks', 'silver.clicks', 'bronze.shop_customers']),
    );
    const { error } = await cupel.client.GET('/v1/data/{schema}/{table}', {
      params: { path: { schema: 'silver', table: 'clicks' } },
    });
    expect(error.detail).toContain('Query iceberg.silver.clicks there');
  });

  it('has dry runs, environments and rollback', async () => {
    const cupel = await start();
    await cupel.click(2, 2, '9.90', 3);
    await cupel.click(4, 1, '1.00');
    const dry = stepOf(await cupel.succeeds({ dry_run: true }), 'silver.clicks');
    expect(dry.rows).toMatchObject({ inserted: 1, updated: 1 });
    expect(dry.plan.samples).toMatchObject([
      { change: 'insert' },
      { change: 'update', before: { cost: '2.20' }, after: { cost: '9.90' } },
    ]);
    expect(await cupel.both()).toEqual([FIRST, FIRST]);

    const project = {
      project: 'test',
      ...parse(
        cupel.engines() +
          cupel.project(`engine: lake, sql: "${BY_CITY.replace('SELECT city', 'SELECT upper(city) AS city')}"`),
      ),
    };
    await cupel.succeeds({ environment: 'dev', project });
    expect(await cupel.trino('SELECT city FROM iceberg.dev_gold.cost_by_city ORDER BY 1')).toEqual([
      ['LISBON'],
      ['PORTO'],
    ]);
    expect((await cupel.client.GET('/v1/environments')).data.items[0].tables).toEqual([
      'dev_gold.top_cities',
      'iceberg.dev_gold.cost_by_city',
    ]);
    await cupel.client.DELETE('/v1/environments/{name}', { params: { path: { name: 'dev' } } });
    expect(await cupel.trino('SHOW TABLES FROM iceberg.dev_gold')).toEqual([]);

    const second = [
      ['Lisbon', '2.10'],
      ['Porto', '9.90'],
    ];
    const run = await cupel.succeeds();
    expect(await cupel.both()).toEqual([second, second]);
    expect(stepOf(await cupel.rollBack(run.id), 'silver.clicks').rows).toEqual({ inserted: 0, updated: 1, deleted: 1 });
    expect(await cupel.both()).toEqual([FIRST, FIRST]);
    expect(stepOf(await cupel.succeeds(), 'silver.clicks').reason).toContain('Paused by a rollback');
    await cupel.succeeds({ force: true });
    expect(await cupel.both()).toEqual([second, second]);
  });

  it('delivers only changed rows, and compacts what no rollback needs', async () => {
    const account = await openAccount(false, afterTest);
    const destination = { ...account.settings, deliver: { CLICKS: 'silver.clicks' } };
    const cupel = await start(`destinations: { snow: ${JSON.stringify(destination)} }`);
    await cupel.click(2, 2, '9.90', 3);
    await cupel.click(4, 1, '1.00');
    expect(stepOf(await cupel.succeeds(), 'destination.snow.CLICKS')).toMatchObject({
      method: 'incremental',
      rows: { out: 2 },
    });
    const delivered = (await account.table('CLICKS')).rows.map((row) => `${row.CLICK_ID} ${Number(row.COST)}`);
    expect(delivered.toSorted()).toEqual(['1 1.1', '2 9.9', '4 1']);

    const table = await cupel.value(
      `SELECT shape #>> '{engine,table}' FROM cupel.publications WHERE node = 'silver.clicks'`,
    );
    const stored = () => cupel.trino(`SELECT count(*), count(DISTINCT "$path") = 1 FROM ${table}`);
    const inDays = (days: number) => keepEngines(cupel.service.database, new Date(Date.now() + days * 86_400_000));
    await inDays(2);
    expect(await stored()).toEqual([[4, true]]);
    await cupel.rows('UPDATE cupel.publications SET logged_since = version');
    await cupel.sent();
    await inDays(4);
    expect(await stored()).toEqual([[3, true]]);
    expect((await cupel.sent()).join()).toContain('expire_snapshots');
    expect(await cupel.trino('SELECT count(*) FROM iceberg.silver.clicks')).toEqual([[3]]);
  });

  it('moves a model to Postgres and back, takes no other’s name, and drops what is deleted', async () => {
    const cupel = await start();
    await cupel.define(cupel.project(`sql: "${BY_CITY}"`));
    await cupel.succeeds();
    expect(await cupel.rows('SELECT city, cost FROM gold.cost_by_city ORDER BY 1')).toEqual(FIRST);
    expect(await cupel.trino('SHOW TABLES FROM iceberg.gold')).toEqual([]);

    await cupel.define(cupel.project());
    await cupel.trino('CREATE VIEW iceberg.gold.cost_by_city AS SELECT 1 AS mine');
    expect((await cupel.blocks()).error.message).toContain('Cupel did not create it');
    await cupel.trino('DROP VIEW iceberg.gold.cost_by_city');
    await cupel.succeeds();
    expect(await cupel.both()).toEqual([FIRST, FIRST]);
    expect(await cupel.value(`SELECT to_regclass('gold.cost_by_city')`)).toBeNull();

    await cupel.define('');
    expect((await cupel.tryApply('{}')).error.detail).toContain('still holds');
    await cupel.client.DELETE('/v1/models/{name}', {
      params: { path: { name: 'cost_by_city' }, query: { drop: true } },
    });
    await cupel.client.DELETE('/v1/sources/{name}', { params: { path: { name: 'web' }, query: { drop: true } } });
    expect(await cupel.stored()).toEqual(['versions']);
    await cupel.apply('{}');
  });

  it('carries types across exactly, or says why not', async () => {
    const cupel = await lake();
    const values = String.raw`9223372036854775807 AS big, 7::smallint AS small, 12345678901234567890.123456789 AS exact, 0.1::real AS single,
      0.1::float8 + 0.2::float8 AS double, 'NaN'::float8 AS nan, E'it''s \\ "Thành" \n🙂' AS words, '\x00ff'::bytea AS bytes, true AS flag,
      date '0999-12-31' AS day, time '23:59:59.999999' AS clock, timestamp '1969-12-31 23:59:59.000001' AS stamp,
      timestamptz '2026-03-29 01:30:00.123456+05:45' AS instant, '123e4567-e89b-12d3-a456-426614174000'::uuid AS id,
      ARRAY['a,b', NULL, '"'] AS list, ARRAY[9007199254740993] AS numbers, '{}'::int[] AS none, NULL::numeric AS nothing,
      timestamp '12000-01-01' AS far, ARRAY[0.1, 1.1754944e-38, 16777215]::real[] AS singles`;
    const define = (here: string, there: string) =>
      cupel.define(
        `models: ${JSON.stringify({ here: { sql: `SELECT ${here}` }, there: { engine: 'lake', sql: there }, back: { sql: 'SELECT * FROM gold.there' } })}`,
      );
    await define(values, 'SELECT * FROM gold.here');
    await cupel.succeeds();
    expect(await cupel.rows('SELECT to_jsonb(back)::text FROM gold.back')).toEqual(
      await cupel.rows('SELECT to_jsonb(here)::text FROM gold.here'),
    );

    const nested = `CAST(ROW(1.50, ARRAY[DATE '2026-01-02'], MAP(ARRAY[1], ARRAY[X'01'])) AS row(amount decimal(3,2), days array(date), bytes map(int, varbinary)))`;
    await define(`interval '1 month' AS unread, 1 AS n`, `SELECT n, ${nested} AS nested FROM gold.here`);
    await cupel.succeeds();
    expect(await cupel.value('SELECT nested FROM gold.back')).toEqual({
      amount: 1.5,
      days: ['2026-01-02'],
      bytes: { 1: '\\x01' },
    });

    for (const [here, there, message] of [
      [`interval '1 month' AS v`, 'v', 'gold.here.v cannot go to the engine lake: There is no type there for interval'],
      [`'infinity'::date AS v`, 'v', 'infinity'],
      [`time '24:00' AS v`, 'v', 'gold.here.v cannot go to the engine'],
      [`timestamptz '294000-01-01' AS v`, 'v', 'gold.here.v cannot go to the engine'],
      ['1 AS v, 2 AS "V"', 'v', 'cannot tell the columns "v" and "V" of gold.here apart'],
      ['10::numeric ^ 30 + 0.123456789012 AS v', 'v', 'need 43 digits'],
      ['1 AS v', `TIMESTAMP '2026-01-01 00:00:00.123456789' AS v`, 'cannot store v, which is timestamp(9)'],
      ['1 AS v', 'chr(0) AS v', 'gold.there has a value that Postgres cannot hold'],
      ['1 AS v', 'v + 1', 'Column 1 has no name'],
    ]) {
      await define(here, `SELECT ${there} FROM gold.here`);
      expect((await cupel.fails()).error.message).toContain(message);
    }
  });
});

it.skipIf(!cluster)('checks `conserves` by what a day changed, and by all rows once that fails', async () => {
  const cupel = await lake();
  await cupel.trino(
    'CREATE TABLE iceberg.raw.a AS SELECT * FROM (VALUES (1, 1, 10.5), (2, 1, 20.0), (3, 1, -1.0)) t(id, day, n)',
  );
  await cupel.define(`
sources: { web: { kind: engine, engine: lake, streams: { a: { table: iceberg.raw.a, mode: merge, cursor: day } } } }
tables: { a: { from: web.a, key: id, rules: { negative: { when: n < 0, then: quarantine } }, gates: { max_rejected: 100% } } }
models: { m: { engine: lake, sql: SELECT sum(n) AS n FROM silver.a WHERE n < 90, conserves: { n: silver.a.n } } }`);
  const sums = async () => (await cupel.sent()).filter((query) => query.includes('_own - _due')).length;
  await cupel.succeeds();
  await cupel.trino('INSERT INTO iceberg.raw.a VALUES (1, 2, 7.0), (3, 2, 1.0), (4, 2, -5.0), (5, 2, 2.5)');
  await sums();
  await cupel.succeeds();
  expect([await sums(), await cupel.trino('SELECT CAST(n AS varchar) FROM iceberg.gold.m')]).toEqual([1, [['30.5']]]);
  await cupel.trino('INSERT INTO iceberg.raw.a VALUES (2, 3, 99.0)');
  expect((await cupel.blocks()).error!.message).toContain('n sums to 10.5 but silver.a.n sums to 109.5');
  expect(await sums()).toBe(2);
});
