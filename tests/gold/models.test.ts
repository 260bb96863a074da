import { describe, expect, it } from 'vitest';
import { SHOP, shop, worked } from '../support/cupel.ts';

const FILES = {
  'orders.csv': 'id,city\n1,Denver\n2,Boston\n',
  'items.csv': 'order_id,price\n1,10.00\n1,5.50\n2,1.00\n',
};
const put = (cupel, name, body) => cupel.client.PUT('/v1/models/{name}', { params: { path: { name } }, body });

describe('models', () => {
  it('are ordered by their SQL, through views, CTEs and qualified columns', async () => {
    const cupel = await shop(
      FILES,
      `models:
      a_last: { sql: "WITH b_view AS (SELECT 'é' AS e, total FROM gold.b_view) SELECT sum(total) AS total FROM b_view; -- silver.nothing" }
      b_view: { materialize: view, sql: 'SELECT gold.c_first.total FROM "gold" . c_first -- end' }
      c_first: { sql: "SELECT order_id, sum(price) AS total FROM silver.shop_items GROUP BY 1", key: order_id, indexes: [total] }`,
    );
    await cupel.succeeds();
    cupel.write({ 'items.csv': `${FILES['items.csv']}2,0.01\n` });
    await cupel.succeeds();
    expect(await cupel.value('SELECT total FROM gold.a_last')).toBe('16.51');
    expect(await cupel.value(`SELECT pg_get_viewdef('gold.b_view')`)).not.toContain('cupel_work');
    expect(await cupel.value(`SELECT count(*)::int FROM pg_indexes WHERE tablename = 'c_first'`)).toBe(2);
  });

  it('drop the service columns that * drags along', async () => {
    const sql = 'SELECT * FROM silver.shop_orders JOIN silver.shop_items ON id = order_id';
    const cupel = await shop(FILES, `models: { t: { sql: "${sql}" }, v: { sql: "${sql}", materialize: view } }`);
    await cupel.succeeds();
    expect(await cupel.value('SELECT to_jsonb(t) FROM gold.t WHERE id = 2')).toEqual({
      id: 2,
      city: 'Boston',
      order_id: 2,
      price: 1,
      _flags: [],
    });
    expect(await cupel.value('SELECT to_jsonb(v) FROM gold.v WHERE id = 2')).toEqual({
      id: 2,
      city: 'Boston',
      order_id: 2,
      price: 1,
    });
  });

  it.each([
    [
      'table',
      'key: id',
      'SELECT id FROM silver.shop_orders JOIN silver.shop_items ON id = order_id',
      /3 rows for 2 values of its key \(id\).*fan-out/,
    ],
    ['view', 'key: id', 'SELECT id FROM silver.shop_orders JOIN silver.shop_items ON id = order_id', /fan-out/],
    ['table', 'key: id', 'SELECT nullif(id, 1) AS id FROM silver.shop_orders', /no value in its key/],
    [
      'table',
      'conserves: { price: silver.shop_items.price }',
      'SELECT price FROM silver.shop_items WHERE price > 2',
      /sums to 15.50 but .* sums to 16.50, 6.06% too low/,
    ],
    [
      'view',
      'rules: { cheap: { when: price < 2, then: block } }',
      'SELECT price FROM silver.shop_items',
      /cheap, which blocks/,
    ],
  ])('as a %s are blocked by %s', async (materialize, check, sql, message) => {
    const cupel = await shop(FILES, `models: { m: { materialize: ${materialize}, ${check}, sql: "${sql}" } }`);
    expect((await cupel.blocks()).error.message).toMatch(message);
    expect(await cupel.rows('SELECT * FROM cupel.publications')).toEqual([]);
  });

  it('are rebuilt only when an input really changed, or when they read the clock or a foreign table', async () => {
    const cupel = await shop(FILES);
    await cupel.rows('CREATE TABLE public.rates AS SELECT 1 AS rate');
    await cupel.apply(`${SHOP}models:
      orders: { sql: SELECT count(*) FROM silver.shop_orders }
      twice: { sql: SELECT 2 * count AS n FROM gold.orders }
      items: { sql: SELECT count(*) FROM silver.shop_items }
      clock: { sql: SELECT now() }
      dice: { sql: SELECT random() }
      rates: { sql: SELECT * FROM public.rates }`);
    await cupel.succeeds();
    const always = ['gold.clock', 'gold.dice', 'gold.rates'];
    expect(worked(await cupel.succeeds())).toEqual(always);
    cupel.write({ 'orders.csv': 'id,city\n1,Austin\n2,Boston\n' });
    expect(worked(await cupel.succeeds())).toEqual(
      [...always, 'bronze.shop_orders', 'silver.shop_orders', 'gold.orders'].toSorted(),
    );
  });

  it('report a wrong column at its place in their own SQL', async () => {
    const cupel = await shop(FILES, 'models: { m: { sql: "SELECT id\\nFROM silver.shop_orders WHERE citty = 1" } }');
    expect((await cupel.fails()).error.message).toMatch(
      /^models\.m\.sql, line 2, column 31: column "citty" does not exist.*shop_orders\.city/,
    );
  });
});

describe('defining a model', () => {
  it('is refused with the position of the fault', async () => {
    const cupel = await shop(FILES, 'models: { a: { sql: SELECT 1 AS n }, b: { sql: SELECT n FROM gold.a } }');
    await cupel.succeeds();
    const cases = [
      [
        "SELECT 'é'\n  FROM silver.shop_order",
        2,
        8,
        /Unknown table "silver.shop_order". Did you mean "silver.shop_orders"\?/,
      ],
      ['SELECT * FROM shop_items', 1, 15, /Did you mean "silver.shop_items"/],
      ['SELECT * FROM public.nothing', 1, 15, /Unknown table "public.nothing"/],
      ['SELECT nothing(1)', 1, 8, /Unknown function/],
      ['SELECT citty FROM silver.shop_orders', 1, 8, /column "citty" does not exist/],
      ['SELECT n FROM gold.b', 1, 15, /cycle: gold.b → gold.a → gold.b/],
      ["SELECT 'é' FORM x y", 1, 17, /syntax error/],
      ['SELECT 1; DROP TABLE gold.b', 1, 11, /exactly one SELECT/],
      ['DELETE FROM gold.b', 1, 1, /exactly one SELECT/],
      ['SELECT 1 INTO gold.c', 1, 15, /INTO/],
      ['WITH d AS (DELETE FROM gold.b RETURNING 1) SELECT 1', 1, 6, /must be a SELECT/],
      ['SELECT 1 UNION SELECT 1 FROM cupel.keys', 1, 30, /private/],
      ["SELECT set_config('role', 'x', true)", 1, 8, /not allowed/],
      ["SELECT query_to_xml('TABLE cupel.keys', true, true, '')", 1, 8, /not allowed/],
    ];
    for (const [sql, line, column, message] of cases) {
      expect((await put(cupel, 'a', { sql })).error, sql).toMatchObject({
        status: 422,
        code: 'invalid_definition',
        errors: [{ line, column, message: expect.stringMatching(message) }],
      });
    }
    expect((await cupel.client.GET('/v1/models/{name}', { params: { path: { name: 'a' } } })).data.sql).toBe(
      'SELECT 1 AS n',
    );
  });

  it.each([
    'true) OR (true',
    'true; SELECT 1',
    'true FROM gold.a',
    'EXISTS (SELECT FROM silver.shop_items)',
    'true, false',
  ])('refuses the rule %s', async (when) => {
    const cupel = await shop(FILES);
    expect((await put(cupel, 'a', { sql: 'SELECT 1', rules: { r: { when } } })).error.errors[0].path).toBe(
      'models.a.rules.r.when',
    );
  });
});
