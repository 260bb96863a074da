import { buildClientSchema, getIntrospectionQuery, validateSchema } from 'graphql';
import { beforeAll, describe, expect, it } from 'vitest';
import { startCupel } from '../support/cupel.ts';
import { afterFile } from '../support/sandbox.ts';
import { apiAt, HEADERS, STORE, STORE_FILES } from './support.ts';

const cleanup = afterFile();
let cupel;
let api;
beforeAll(async () => {
  cupel = await startCupel({ cleanup });
  cupel.write(STORE_FILES);
  await cupel.apply(`${STORE}
models:
  many: { sql: "SELECT n, n % 7 AS rest FROM generate_series(1, 10001) n", key: n }
  many_aggregate: { sql: "SELECT '{}'::json AS only_json", materialize: view }
  odd:
    sql: >-
      SELECT -1.50 AS debt, '@x' AS sign, 1 AS "Total Price", 2 AS "and", 3 AS o, 9007199254740993 AS big, ARRAY[1.10] AS list, '1 day'::interval AS span,
      '{"n": 9007199254740993}'::json AS doc, point(1, 2) AS spot, 'ab'::varchar(3) AS short, '19:00'::time AS at
  days: { sql: "SELECT date '2026-01-01' + n AS day FROM generate_series(0, 364) n", key: day }
  teams: { sql: "SELECT 'Ferrari' AS constructor, 1 AS n, date '2026-01-01' AS _" }
  hours:
    sql: SELECT at FROM generate_series(timestamptz '2026-11-01 05:00Z', '2026-11-01 06:30Z', '30 min') at
`);
  await cupel.succeeds();
  api = apiAt(cupel.address);
});

describe('the typed part of GraphQL', () => {
  it('is a valid schema, whatever the names and types of columns', async () => {
    expect(validateSchema(buildClientSchema(await api.graphql(getIntrospectionQuery())))).toEqual([]);
    const response = await api.post(`{ gold {
      odd(where: { and_: { eq: 2 }, big: { eq: 9007199254740993 }, list: { has: "1.10" }, spot: { like: "(1%" } }, order_by: { doc: asc }) {
        nodes { total_price and_ o big list span doc spot short at _flags } }
      many_aggregate { total_count }  many_aggregate_ { count } } }`);
    expect(await response.text()).toBe(
      '{"data":{"gold":{"odd":{"nodes":[{"total_price":1,"and_":2,"o":3,"big":"9007199254740993","list":["1.10"],"span":"1 day",' +
        '"doc":{"n": 9007199254740993},"spot":"(1,2)","short":"ab","at":"19:00:00","_flags":[]}]},' +
        '"many_aggregate":{"total_count":1},"many_aggregate_":[{"count":10001}]}}}',
    );
  });

  it('takes variables for a table with a column that every JavaScript object has too', async () => {
    const query = `query ($where: Gold_teams_Where, $order: [Gold_teams_Order!]) {
      gold { teams(where: $where, order_by: $order) { nodes { constructor_ } } } }`;
    for (const where of [{ n: { eq: 1 } }, { constructor_: { eq: 'Ferrari' } }])
      expect((await api.graphql(query, { where, order: [{ n: 'asc' }] })).gold.teams.nodes[0].constructor_).toBe(
        'Ferrari',
      );
  });

  it('filters, sorts, pages and counts', async () => {
    const query = `query ($after: String) { silver {
      orders(where: { status: { eq: "delivered" } }, order_by: [{ price: desc }], first: 1, after: $after) {
        nodes { id price } page_info { end_cursor has_next_page } total_count } } }`;
    const first = (await api.graphql(query)).silver.orders;
    expect(first).toMatchObject({
      nodes: [{ id: 2, price: '0.20' }],
      page_info: { has_next_page: true },
      total_count: 2,
    });
    const second = (await api.graphql(query, { after: first.page_info.end_cursor })).silver.orders;
    expect(second).toMatchObject({ nodes: [{ id: 1 }], page_info: { has_next_page: false }, total_count: 2 });
    expect((await api.graphql(query, { after: second.page_info.end_cursor })).silver.orders).toEqual({
      nodes: [],
      page_info: { end_cursor: null, has_next_page: false },
      total_count: 2,
    });
  });

  it('follows references both ways', async () => {
    const { silver } = await api.graphql(`{ silver {
      orders(order_by: { product: { category: asc } }) { nodes { id product { name } } }
      toys: orders(where: { product: { category: { eq: "toys" } } }) { total_count }
      products(where: { orders: { price: { lt: 1 } } }) {
        nodes { id orders(first: 1, order_by: { id: desc }) { nodes { id } total_count page_info { has_next_page } }
                orders_aggregate { sum { price } } } }
      found: orders_by_key(id: 3) { product { category } }  missing: orders_by_key(id: 5) { id } } }`);
    expect(silver).toEqual({
      orders: {
        nodes: [
          { id: 3, product: { name: '=1+1' } },
          { id: 1, product: { name: 'Kite' } },
          { id: 2, product: { name: 'Kite' } },
          { id: 4, product: null },
        ],
      },
      toys: { total_count: 2 },
      products: {
        nodes: [
          {
            id: 1,
            orders: { nodes: [{ id: 2 }], total_count: 2, page_info: { has_next_page: true } },
            orders_aggregate: [{ sum: { price: '0.30' } }],
          },
        ],
      },
      found: { product: { category: 'books' } },
      missing: null,
    });
  });

  it('aggregates by dimensions and by time in a zone', async () => {
    const { silver } = await api.graphql(`{ silver {
      orders_aggregate(group_by: [product__category, placed_at__month], time_zone: "America/Sao_Paulo", order_by: { count: desc }) {
        keys { product__category placed_at__month } count count_distinct { status } sum { price id } avg { id } min { status } max { price } } } }`);
    expect(silver.orders_aggregate.map((group) => JSON.stringify(Object.values(group)))).toEqual([
      '[{"product__category":"toys","placed_at__month":"2026-01-01"},2,{"status":1},{"price":"0.30","id":"3"},{"id":"1.5000000000000000"},{"status":"delivered"},{"price":"0.20"}]',
      '[{"product__category":"books","placed_at__month":"2026-02-01"},1,{"status":1},{"price":"12345678901234567.89","id":"3"},{"id":"3.0000000000000000"},{"status":"shipped"},{"price":"12345678901234567.89"}]',
      '[{"product__category":null,"placed_at__month":null},1,{"status":0},{"price":null,"id":"4"},{"id":"4.0000000000000000"},{"status":null},{"price":null}]',
    ]);
  });

  it('keeps apart the two hours that a clock shows twice', async () => {
    const { gold } = await api.graphql(
      '{ gold { hours_aggregate(group_by: at__hour, time_zone: "America/New_York") { keys { at__hour } count } } }',
    );
    expect(gold.hours_aggregate).toEqual([
      { keys: { at__hour: '2026-11-01T05:00:00+00:00' }, count: 2 },
      { keys: { at__hour: '2026-11-01T06:00:00+00:00' }, count: 2 },
    ]);
  });

  it('honours fragments, aliases and directives, beside the fixed part', async () => {
    const query = `query ($no: Boolean!) { __typename a: silver(numbers: true) { __typename ...F } runs { items { status } } b: gold { many @include(if: $no) { total_count } } }
      fragment F on Silver { orders_by_key(id: 1) { cost: price ... on Silver_orders { __typename id @skip(if: true) } } orders_by_key(id: 1) { status }
        orders(first: 1, where: { id: { eq: 1 } }) { __typename } }`;
    expect(await (await api.post(query, { no: false })).text()).toBe(
      '{"data":{"__typename":"Query","a":{"__typename":"Silver","orders_by_key":{"cost":0.10,"__typename":"Silver_orders","status":"delivered"},' +
        '"orders":{"__typename":"Silver_orders_Page"}},"runs":{"items":[{"status":"succeeded"}]},"b":{}}}',
    );
  });

  it('answers a repeated document by its own variables, and a fragment by the place it is in', async () => {
    const optional = 'query ($with: Boolean!) { silver { orders_by_key(id: 1) { id status @include(if: $with) } } }';
    for (const given of [false, true, false])
      expect((await api.graphql(optional, { with: given })).silver.orders_by_key).toEqual({
        id: 1,
        ...(given && { status: 'delivered' }),
      });

    const shared = `{ a: silver { ...F } b: silver { ...F orders_by_key(id: 1) { status } } }
      fragment F on Silver { orders_by_key(id: 1) { id } }`;
    for (let turn = 0; turn < 2; turn++)
      expect(await api.graphql(shared)).toEqual({
        a: { orders_by_key: { id: 1 } },
        b: { orders_by_key: { id: 1, status: 'delivered' } },
      });
  });

  it('gives each of many concurrent lookups its own row, or its own error', async () => {
    const query = 'query ($n: Int!) { gold { many_by_key(n: $n) { n } } }';
    const numbers = Array.from({ length: 50 }, (_none, index) => index + 1);
    const answers = await Promise.all(numbers.map((n) => api.graphql(query, { n })));
    expect(answers.map(({ gold }) => gold.many_by_key.n)).toEqual(numbers);

    const byDay = 'query ($day: Date!) { gold { days_by_key(day: $day) { day } } }';
    const days = Array.from({ length: 12 }, (_none, index) => `2026-${String(index + 1).padStart(2, '0')}-31`);
    const outcomes = await Promise.all(days.map(async (day) => (await api.post(byDay, { day })).json()));
    expect(outcomes.map(({ data, errors }) => data.gold?.days_by_key.day ?? errors[0].extensions.code)).toEqual(
      days.map((day) => (/-(02|04|06|09|11)-/.test(day) ? 'invalid_request' : day)),
    );
  });

  it('answers GET, with an ETag', async () => {
    const url = `${cupel.address}/graphql?${new URLSearchParams({ query: 'query ($id: Int!) { silver { orders_by_key(id: $id) { id } } }', variables: '{"id":2}' })}`;
    const response = await fetch(url, { headers: HEADERS });
    expect(response.headers.get('content-type')).toContain('application/json');
    expect(await response.json()).toEqual({ data: { silver: { orders_by_key: { id: 2 } } } });
    const again = await fetch(url, { headers: { ...HEADERS, 'if-none-match': response.headers.get('etag') } });
    expect([again.status, await again.text()]).toEqual([304, '']);
  });

  const deep = `${'product { orders(first: 1) { nodes { '.repeat(5)} id ${'} } }'.repeat(5)}`;
  it.each([
    ['orders(first: 10001) { nodes { id } }', /invalid_request: first: It must be from 1 to 10000/],
    ['products(first: 2000) { nodes { orders(first: 2000) { nodes { id } } } }', /too_costly: .*cost limit/],
    [`orders_by_key(id: 1) { ${deep} }`, /invalid_request: .*depth limit of 16/],
    [`orders(where: ${'{ not: '.repeat(17)}{}${'}'.repeat(17)}) { total_count }`, /nested 16 deep/],
    [`orders { nodes { ${'id '.repeat(5001)} } }`, /5000 tokens/],
    ['orders(where: { status: { eq: null } }) { total_count }', /where.status.eq: .*is_null/],
    ['orders(where: { placed_at: { lt: "now" } }) { total_count }', /"now" is not a time/],
    ['orders(where: { placed_at: { lt: "2026-02-30" } }) { total_count }', /invalid_request: .*out of range/],
    ['orders(order_by: { price: asc, id: desc }) { total_count }', /one column/],
    ['orders(after: "nonsense") { nodes { id } }', /after: It is not a cursor/],
    ['orders_aggregate { keys { status } }', /status: Add it to group_by/],
    ['orders_aggregate(group_by: placed_at__day, time_zone: "+03") { count }', /time_zone: Expected/],
    [
      'orders_aggregate(group_by: placed_at__day, time_zone: "Mars/Base") { count }',
      /invalid_request: .*not recognized/,
    ],
    [`orders { nodes { ${'a'.repeat(64)}: id } }`, /at most 63/],
    ['order { total_count }', /invalid_request: .*Did you mean "orders"/],
  ])('refuses the bad query %#', async (selection, expected) => {
    expect(await api.refusal(`{ silver { ${selection} } }`)).toMatch(expected);
  });

  it('refuses a variable that JSON may have rounded, and too many root fields', async () => {
    const query = 'query ($n: Decimal) { silver { orders(where: { price: { eq: $n } }) { total_count } } }';
    expect(await api.refusal(query, { n: Number('12345678901234567.89') })).toMatch(/as a string/);
    expect((await api.graphql(query, { n: '12345678901234567.89' })).silver.orders.total_count).toBe(1);
    const roots = Array.from({ length: 31 }, (_none, index) => `r${index}: runs { next_cursor }`);
    expect(await api.refusal(`{ ${roots.join(' ')} }`)).toMatch(/30 root fields/);
  });

  it('refuses more groups than it may return, unless asked for the top ones', async () => {
    expect(await api.refusal('{ gold { many_aggregate_(group_by: n) { count } } }')).toMatch(
      /too_costly: .*10000 groups/,
    );
    const top = '{ gold { many_aggregate_(group_by: n, first: 1, order_by: { sum: { n: desc } }) { keys { n } } } }';
    expect((await api.graphql(top)).gold.many_aggregate_).toEqual([{ keys: { n: 10_001 } }]);
  });
});

describe('/v1/data', () => {
  it('gives flat JSON with exact decimals, or numbers on request', async () => {
    const { data } = await cupel.client.GET('/v1/data/{schema}/{table}', {
      params: { path: { schema: 'silver', table: 'orders' }, query: { limit: 1, total_count: true } },
    });
    expect(data).toEqual({
      items: [{ id: 1, product_id: 1, status: 'delivered', price: '0.10', placed_at: '2026-01-31T23:30:00+00:00' }],
      next_cursor: expect.any(String),
      total_count: 4,
    });
    const sum = (more) => api.text('silver.orders', `aggregate=total:sum.price,count,count.price${more}`);
    expect(await sum('')).toBe(
      '{"items":[{"total":"12345678901234568.19","count":4,"count.price":3}],"next_cursor":null}',
    );
    expect(await sum('&numbers=true')).toContain('"total":12345678901234568.19,');
  });

  it.each([
    ['status.eq=delivered&price.gt=0.1', [2]],
    ['id.neq=1&id.neq=2&product.category.is_null=false', [3]],
    ['product.category.in=toys,books&order_by=product.category,id.desc', [3, 2, 1]],
    ['where={"or":[{"price":{"eq":12345678901234567.89}},{"status":{"is_null":true}}]}', [3, 4]],
    ['_flags.has=product_id_reference', [4]],
    [`status.eq=' OR true --\\`, []],
    ['status.ilike=SHIP%25', [3]],
  ])('takes %s, in JSON and in CSV', async (query, ids) => {
    expect((await api.json('silver.orders', `select=id&${query}`)).items).toEqual(ids.map((id) => ({ id })));
    expect(await api.text('silver.orders', `select=id&format=csv&${query}`)).toBe(['id', ...ids, ''].join('\n'));
  });

  it('groups by dimensions and buckets', async () => {
    const query =
      'group_by=product.category,month:placed_at.month&aggregate=revenue:sum.price&order_by=revenue.desc_nulls_last&format=csv';
    expect(await api.text('silver.orders', query)).toBe(
      'product.category,month,revenue\nbooks,2026-02-01,12345678901234567.89\ntoys,2026-02-01,0.20\ntoys,2026-01-01,0.10\n,,\n',
    );
    expect(await api.text('silver.orders', `${query}&time_zone=America/Sao_Paulo`)).toContain('toys,2026-01-01,0.30');
  });

  it('keeps formulas as text in CSV, and negative numbers as numbers', async () => {
    const query = 'select=name,_flags&order_by=id&format=csv';
    expect(await api.text('silver.products', query)).toBe(`name,_flags\nKite,[]\n'=1+1,[]\n"'-2,""x""",[]\n`);
    expect(await api.text('silver.products', `${query}&escape_formulas=false`)).toContain('\n=1+1,');
    expect(await api.text('gold.odd', 'select=debt,sign&format=csv')).toBe(`debt,sign\n-1.50,'@x\n`);
    const response = await api.get('silver.products', 'bom=true', { accept: 'text/csv' });
    expect(response.headers.get('content-type')).toBe('text/csv; charset=utf-8');
    expect(Buffer.from(await response.arrayBuffer()).toString()).toMatch(/^\uFEFFid,category,name\n/);
  });

  it('says that more follows in JSON, and has every row in CSV', async () => {
    const groups = await api.json('gold.many', 'group_by=n');
    expect(groups.items).toHaveLength(10_000);
    expect(await api.json('gold.many', { group_by: 'n', cursor: groups.next_cursor })).toEqual({
      items: [{ n: 10_001, count: 1 }],
      next_cursor: null,
    });
    expect((await api.text('gold.many', 'format=csv')).trim().split('\n')).toHaveLength(10_002);
  });

  it.each([
    ['silver.order', '', 404, /Did you mean "silver.orders"/],
    ['cupel.keys', '', 400, /not one of silver, gold/],
    ['silver.orders', 'selct=id', 400, /Did you mean "select"/],
    ['silver.orders', 'status=shipped', 400, /status\.eq=/],
    ['silver.orders', 'select=prize', 400, /Did you mean "price"/],
    ['silver.orders', 'select=id,id', 400, /Two columns/],
    ['silver.orders', 'select==a:id', 400, /letters, digits/],
    ['silver.orders', 'select=product', 400, /as in product\.id/],
    ['silver.products', 'select=orders.id', 400, /many rows/],
    ['silver.orders', 'price.like=1', 400, /This column takes eq/],
    ['silver.orders', 'id.eq=1.5', 400, /^id\.eq: .*not a whole number/],
    ['silver.orders', 'status.eq=%00&format=csv', 400, /NUL/],
    ['silver.orders', 'where={', 400, /not valid JSON/],
    ['silver.orders', 'where={"status":"shipped"}', 400, /Expected an object/],
    ['silver.orders', 'aggregate=sum.status', 400, /no sum/],
    ['silver.orders', 'group_by=placed_at.decade', 400, /buckets are/],
    ['silver.orders', 'group_by=status&order_by=price', 400, /group_by/],
    ['silver.orders', 'placed_at.lt=2026-02-01T00:00%2B30:00', 400, /out of range/],
    ['gold.odd', 'span.gt=99999999999 days', 400, /out of range/],
    ['silver.orders', 'limit=10001', 400, /export CSV/],
    ['silver.orders', 'placed_at.lt=2026-02-30&format=csv', 400, /out of range/],
  ])('refuses %s?%s', async (table, query, status, detail) => {
    expect(await (await api.get(table, query)).json()).toMatchObject({ status, detail: expect.stringMatching(detail) });
  });
});
