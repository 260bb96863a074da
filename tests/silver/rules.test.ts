import { describe, expect, it } from 'vitest';
import { SHOP, shop, stepOf } from '../support/cupel.ts';
import { csv } from '../support/sandbox.ts';

const table = (settings) => `tables: { a: { from: shop.a, ${settings} } }`;

describe('columns', () => {
  it('are renamed, shaped and dropped, and keep their header as a comment', async () => {
    const cupel = await shop(
      { 'a.csv': 'Order No.,City Name,value,secret\n1,DENVER,2,x\n' },
      table(
        `columns: { id: { from: [number, Order No.] }, city: { from: city_name, using: "lower(value) -- tidy" }, secret: { drop: true } }`,
      ),
    );
    await cupel.succeeds();
    expect(await cupel.types('silver.a')).toEqual({ id: 'integer', city: 'text', value: 'integer' });
    expect(await cupel.rows(`SELECT city, col_description('silver.a'::regclass, 1) FROM silver.a`)).toEqual([
      ['denver', 'Order No.'],
    ]);
  });

  it('may be called anything', async () => {
    const cupel = await shop(
      { 'a.csv': `name,"x'); DROP TABLE y; --",rule,outcome,line,_flags,a\n1,2,3,4,5,6,\n1,9,3,4,5,6,\n` },
      table('key: name, rules: { odd: { when: rule = 3 } }'),
    );
    await cupel.succeeds();
    expect(await cupel.rows('SELECT x_drop_table_y, flags, _flags FROM silver.a')).toEqual([[9, 6, ['odd']]]);
  });

  it('that a key names must exist', async () => {
    const cupel = await shop({ 'a.csv': 'order_id\n1\n' }, table('key: orderid'));
    expect((await cupel.fails()).error.message).toBe(
      'tables.a.key: silver.a has no column "orderid". Did you mean "order_id"?',
    );
  });
});

describe('keys', () => {
  it('keep one winner of key 7, audit the loser, and end as a rebuild does', async () => {
    const cupel = await shop({ 'a.csv': 'id,v\n7,first\n7,second\n8,same\n8,same\n' }, table('key: id'));
    for (const full_refresh of [false, true]) {
      const run = await cupel.succeeds({ full_refresh });
      expect(stepOf(run, 'silver.a').rows).toMatchObject({
        read: 4,
        out: 2,
        quarantined: 1,
        duplicates: 1,
        superseded: 0,
      });
      expect(await cupel.rows('SELECT id, v FROM silver.a ORDER BY 1')).toEqual([
        [7, 'second'],
        [8, 'same'],
      ]);
      expect(await cupel.rows('SELECT rule, line, raw::jsonb FROM audit.quarantine')).toEqual([
        ['duplicate_key', 2, { id: '7', v: 'first' }],
      ]);
    }
    await expect(cupel.rows('INSERT INTO silver.a (id) VALUES (7)')).rejects.toThrow('a_pkey');
  });

  it("quarantine (NULL, 'rice') however often it is loaded", async () => {
    const cupel = await shop({ 'a.csv': 'id,kind\n,rice\n1,rice\n' }, table('key: [id, kind]'));
    await cupel.succeeds();
    cupel.write({ 'a.csv': 'id,kind\n,rice\n1,rice\n2,rice\n' });
    await cupel.succeeds();
    expect(await cupel.rows('SELECT id FROM silver.a ORDER BY 1')).toEqual([[1], [2]]);
    expect(await cupel.rows('SELECT load_id, rule FROM audit.quarantine ORDER BY 1')).toEqual([
      [1, 'missing_key'],
      [2, 'missing_key'],
    ]);
  });

  it('let the later load win, unless latest_by says otherwise', async () => {
    const cupel = await shop({ 'a2.csv': 'id,at\n1,2026-02-01\n', 'a10.csv': 'id,at\n1,2026-01-01\n' });
    await cupel.apply(`
      sources: { shop: { kind: files, path: ., streams: { a: { glob: "a*" } } } }
      tables: { by_load: { from: shop, key: id }, by_time: { from: shop, key: id, latest_by: at } }`);
    expect(stepOf(await cupel.succeeds(), 'silver.by_load').rows).toMatchObject({ read: 2, out: 1, superseded: 1 });
    expect(await cupel.rows('SELECT l.at, t.at FROM silver.by_load l, silver.by_time t')).toEqual([
      ['2026-01-01', '2026-02-01'],
    ]);
  });

  it('are not needed: repeats stay, unless the table is distinct', async () => {
    const cupel = await shop(
      { 'a.csv': 'v\nx\nx\ny\n' },
      'tables: { a: { from: shop.a }, b: { from: shop.a, distinct: true } }',
    );
    expect(stepOf(await cupel.succeeds(), 'silver.b').rows).toMatchObject({ read: 3, out: 2, duplicates: 1 });
    expect(await cupel.value('SELECT count(*)::int FROM silver.a')).toBe(3);
    expect(await cupel.rows('SELECT v, _line FROM silver.b ORDER BY 1')).toEqual([
      ['x', 2],
      ['y', 4],
    ]);
  });
});

describe('rules', () => {
  it('account for every row when most of a large table breaks them', async () => {
    const cupel = await shop(
      { 'a.csv': csv('id', 12_000, String) },
      table('key: id, rules: { all: { when: id > 0 }, late: { when: id > 11990, then: quarantine } }'),
    );
    expect(stepOf(await cupel.succeeds(), 'silver.a').rows).toMatchObject({
      out: 11_990,
      quarantined: 10,
      flagged: 11_990,
    });
    expect(await cupel.rows('SELECT count(DISTINCT line)::int, min(file) FROM audit.anomalies')).toEqual([
      [11_990, 'a.csv'],
    ]);
  });

  it('flag and quarantine, in long form and in shorthand', async () => {
    const cupel = await shop(
      { 'a.csv': 'id,state,n,code\n1,new,5,a\n2,odd,500,a\n3,,5,b\n4,new,-1,c\n5,new,,d\n' },
      table(`columns: { state: { required: true, accepted: [new, "it's"] }, n: { range: { max: 100 } }, code: { unique: true } },
             rules: { negative: { when: n < 0, then: quarantine } }`),
    );
    expect(stepOf(await cupel.succeeds(), 'silver.a').rows).toMatchObject({
      read: 5,
      out: 3,
      quarantined: 2,
      flagged: 2,
    });
    expect(await cupel.rows('SELECT id, n, _flags FROM silver.a ORDER BY 1')).toEqual([
      [1, 5, ['code_unique']],
      [2, 500, ['state_accepted', 'n_range', 'code_unique']],
      [5, null, []],
    ]);
    expect(await cupel.rows('SELECT rule, line, reason FROM audit.quarantine ORDER BY line')).toEqual([
      ['state_required', 4, 'The row has no state.'],
      ['negative', 5, 'The row matches n < 0.'],
    ]);
  });

  it('block past their tolerance, which force does not override, and show the rows', async () => {
    const rows = (bad) => ({ 'a.csv': csv('n', 100, (index) => String(index <= bad ? -index : index)) });
    const cupel = await shop(rows(29), table('rules: { negative: { when: n < 0, tolerate: 29% } }'));
    await cupel.succeeds();
    cupel.write(rows(30));
    expect((await cupel.blocks({ force: true })).error.message).toMatch(
      /negative, which tolerates 29%, is broken by 30 rows.*a\.csv, line 2/,
    );
    const anomalies = 'SELECT blocked, count(*)::int FROM audit.anomalies GROUP BY 1 ORDER BY 1';
    expect(await cupel.rows(anomalies)).toEqual([
      [false, 29],
      [true, 30],
    ]);
    cupel.write(rows(29));
    await cupel.succeeds();
    expect(await cupel.rows(anomalies)).toEqual([[false, 29]]);
  });

  it('leave an anomaly that still holds as it is, and remove one that is mended', async () => {
    const cupel = await shop({ 'a.csv': 'n\n-1\n-2\n' }, table('rules: { negative: { when: n < 0 } }'));
    const first = await cupel.succeeds();
    cupel.write({ 'a.csv': 'n\n-1\n2\n' });
    await cupel.succeeds();
    expect(await cupel.rows('SELECT record, run_id FROM audit.anomalies')).toEqual([[{ n: '-1' }, first.id]]);
  });
});

describe('references', () => {
  const files = { 'parents.csv': 'id\n1\n2\n', 'children.csv': 'id,parent\n1,1\n2,2\n3,\n' };
  const family = (then) => `tables:
    parents: { from: shop.parents, key: id }
    children: { from: shop.children, key: id, references: { parent: { table: parents, then: ${then} } } }`;

  it('that block are real foreign keys, rechecked when only the parent changes', async () => {
    const cupel = await shop(files, family('block'));
    await cupel.succeeds();
    await expect(cupel.rows('DELETE FROM silver.parents')).rejects.toThrow('violates foreign key');
    cupel.write({ 'parents.csv': 'id\n1\n3\n' });
    expect((await cupel.blocks()).error.message).toMatch(
      /children\.csv, line 3, has a parent that is not in silver\.parents: "2"/,
    );
    cupel.write({ 'children.csv': 'id,parent\n1,1\n2,3\n' });
    await cupel.succeeds();
    await cupel.apply(SHOP + family('flag'));
    await cupel.succeeds();
    expect(
      await cupel.value(
        `SELECT count(*)::int FROM pg_constraint WHERE contype = 'f' AND conrelid = 'silver.children'::regclass`,
      ),
    ).toBe(0);
  });

  it('block a first publish too', async () => {
    const cupel = await shop({ ...files, 'parents.csv': 'id\n1\n' }, family('block'));
    await cupel.blocks();
    expect(await cupel.value(`SELECT to_regclass('silver.parents')`)).toBeNull();
  });

  it('that quarantine give the row back when its parent arrives', async () => {
    const cupel = await shop({ ...files, 'parents.csv': 'id\n1\n' }, family('quarantine'));
    await cupel.succeeds();
    expect(await cupel.rows('SELECT id FROM silver.children ORDER BY 1')).toEqual([[1], [3]]);
    cupel.write(files);
    await cupel.succeeds();
    expect(await cupel.rows('SELECT id FROM silver.children ORDER BY 1')).toEqual([[1], [2], [3]]);
    expect(await cupel.rows('SELECT * FROM audit.quarantine')).toEqual([]);
  });

  it('may point at their own table, over several columns', async () => {
    const cupel = await shop(
      { 'a.csv': 'team,id,boss\nx,1,\nx,2,1\ny,3,1\n' },
      table('key: [team, id], references: { boss: { table: a, columns: [team, boss] } }'),
    );
    await cupel.succeeds();
    expect(await cupel.rows(`SELECT id, _flags FROM silver.a WHERE _flags <> '{}'`)).toEqual([[3, ['boss_reference']]]);
  });
});

describe('the default gates', () => {
  const good = csv('id,n', 200, (index) => `${index},1`);

  it.each([
    [
      'failed casts',
      csv('id,n', 200, (index) => `${index},${index <= 11 ? 'x' : 1}`),
      /11 of 200 new rows \(5\.5%\).*line 2.*"x"/,
    ],
    ['a missing column', good.replace('id,n', 'id,amount'), /n is missing from a\.csv.*n: \{ from: \[n, amount\] \}/],
    ['shrinking by over half', csv('id,n', 99, (index) => `${index},1`), /shrink from 200 rows to 99/],
    ['a header alone', 'id,n\n', /emptied/],
    ['an empty file', '', /emptied/],
    ['a file that has left', null, /emptied/],
  ])('block %s until the run is forced, which is recorded', async (_case, content, message) => {
    const cupel = await shop({ 'a.csv': good });
    await cupel.succeeds();
    cupel.write({ 'a.csv': content });
    const { error } = await cupel.blocks();
    expect(error.message).toMatch(message);
    expect(error.message).toContain('run with force');
    expect(await cupel.value('SELECT sum(n) FROM silver.shop_a')).toBe('200');

    const forced = await cupel.succeeds({ force: true });
    expect(await cupel.value('SELECT sum(n) FROM silver.shop_a')).not.toBe('200');
    expect(await cupel.value(`SELECT count(*)::int FROM audit.checks WHERE status = 'overridden'`)).toBe(1);
    expect(await cupel.value(`SELECT name FROM audit.changes WHERE action = 'force'`)).toBe(forced.id);
    await cupel.succeeds();
  });

  it('let through what is just within them, and can be adjusted', async () => {
    const cupel = await shop({ 'a.csv': good });
    await cupel.succeeds();
    cupel.write({ 'a.csv': csv('id,n', 100, (index) => `${index},${index <= 10 ? 'x' : 1}`) });
    await cupel.succeeds();
    cupel.write({ 'a.csv': 'id,n\n1,1\n' });
    await cupel.apply(`${SHOP}tables: { shop_a: { from: shop.a, gates: { max_shrink: 100% } } }`);
    await cupel.succeeds();
    expect(await cupel.value('SELECT count(*)::int FROM silver.shop_a')).toBe(1);
  });

  it.each([
    ['accept', 'succeeded', ['id', 'extra']],
    ['ignore', 'succeeded', ['id']],
    ['block', 'blocked', ['id']],
  ])('treat a new column as on_drift.added: %s says', async (added, status, columns) => {
    const cupel = await shop({ 'a.csv': 'id\n1\n' }, table(`on_drift: { added: ${added} }`));
    await cupel.succeeds();
    cupel.write({ 'a.csv': 'extra,id\nx,1\n' });
    expect((await cupel.run()).status).toBe(status);
    expect(Object.keys(await cupel.types('silver.a'))).toEqual(columns);
    expect(await cupel.rows('SELECT column_name, change FROM audit.drift')).toEqual([['extra', 'added']]);
  });
});
