import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { shop, startCupel, stepOf, worked } from '../support/cupel.ts';
import { asSuperuser, csv, uniqueName } from '../support/sandbox.ts';

const A = 'id,n\n1,10\n2,20\n3,30\n';
const B = 'id,n\n1,10\n2,25\n4,40\n';
const BAD = 'id,n\n1,-1\n';
const PROJECT = `tables: { a: { from: shop.a, key: id, rules: { negative: { when: n < 0, then: block } } } }
models: { doubled: { sql: "SELECT id, 2 * n AS n FROM silver.a", key: id } }`;
const SUMS = 'SELECT (SELECT sum(n) FROM silver.a)::int, (SELECT sum(n) FROM gold.doubled)::int';

async function published() {
  const cupel = await shop({ 'a.csv': A }, PROJECT);
  await cupel.succeeds();
  return cupel;
}

describe('publishing', () => {
  it('never shows a blocked file, which stays blocked until it is mended', async () => {
    const cupel = await published();
    cupel.write({ 'a.csv': BAD });
    for (let run = 0; run < 2; run++) {
      expect(stepOf(await cupel.blocks(), 'silver.a').status).toBe('blocked');
      expect(await cupel.rows(SUMS)).toEqual([[60, 120]]);
    }
    cupel.write({ 'a.csv': B });
    await cupel.succeeds();
    expect(await cupel.rows(SUMS)).toEqual([[75, 150]]);
  });

  it('ends A → B → A as A, without landing A twice', async () => {
    const cupel = await published();
    cupel.write({ 'a.csv': B });
    await cupel.succeeds();
    cupel.write({ 'a.csv': A });
    expect(worked(await cupel.succeeds())).toEqual(['gold.doubled', 'silver.a']);
    expect(await cupel.rows('SELECT id, n FROM gold.doubled ORDER BY 1')).toEqual([
      [1, 20],
      [2, 40],
      [3, 60],
    ]);
  });

  it('writes only the rows that changed, and tells 1.0 from 1.00', async () => {
    const cupel = await shop({ 'a.csv': 'id,n\n1,1.0\n2,1.0\n3,1.0\n' }, PROJECT);
    await cupel.succeeds();
    const untouched = 'SELECT xmin::text, _load_id FROM silver.a WHERE id = 1';
    const before = await cupel.rows(untouched);
    cupel.write({ 'a.csv': 'id,n\n4,1.0\n2,1.00\n1,1.0\n' });
    expect(stepOf(await cupel.succeeds(), 'silver.a').rows).toMatchObject({ inserted: 1, updated: 1, deleted: 1 });
    expect(await cupel.rows(untouched)).toEqual(before);
    expect(await cupel.value('SELECT n FROM silver.a WHERE id = 2')).toBe('1.00');
  });

  it("keeps an analyst's view, index and grants, and honours default privileges", async () => {
    const analyst = uniqueName('analyst');
    await asSuperuser(`CREATE ROLE ${analyst}`);
    const cupel = await shop({ 'a.csv': A }, PROJECT);
    await cupel.rows(`ALTER DEFAULT PRIVILEGES IN SCHEMA silver GRANT SELECT ON TABLES TO ${analyst}`);
    await cupel.succeeds();
    await cupel.rows(`CREATE VIEW public.mine AS SELECT sum(n)::int FROM gold.doubled;
      CREATE INDEX mine_n ON gold.doubled (n); GRANT SELECT ON gold.doubled TO ${analyst}`);
    for (const content of [B, `${B}5,1\n`]) {
      cupel.write({ 'a.csv': content });
      await cupel.succeeds();
    }
    expect(
      await cupel.rows(
        `SELECT sum, to_regclass('gold.mine_n') IS NOT NULL, has_table_privilege($1, 'gold.doubled', 'SELECT'),
        has_table_privilege($1, 'silver.a', 'SELECT') FROM public.mine`,
        [analyst],
      ),
    ).toEqual([[152, true, true, true]]);
  });

  it('neither waits for an open reader nor makes another wait, and leaves the old snapshot whole', async () => {
    const cupel = await published();
    const [old, second] = [await cupel.session(), await cupel.session()];
    await old('BEGIN ISOLATION LEVEL REPEATABLE READ');
    expect(await old(SUMS)).toEqual([[60, 120]]);
    await second(`SET lock_timeout = '1ms'`);
    cupel.write({ 'a.csv': B });
    const state = { done: false };
    const run = cupel.succeeds().finally(() => (state.done = true));
    const seen = new Set();
    while (!state.done) seen.add(String(await second(SUMS)));
    await run;
    seen.add(String(await second(SUMS)));
    expect([...seen]).toEqual(['60,120', '75,150']);
    expect(await old(SUMS)).toEqual([[60, 120]]);
  });

  it('keeps the three published rows when the next load fails midway', async () => {
    const cupel = await published();
    const packed = gzipSync(csv('id,n', 200_000, (index) => `${index},1`));
    cupel.write({ 'a.csv': packed.subarray(0, packed.length - 1000) });
    expect((await cupel.fails()).error).toMatchObject({ code: 'unreadable_file' });
    expect(await cupel.rows(SUMS)).toEqual([[60, 120]]);
    expect(await cupel.value('SELECT count(*)::int FROM bronze.shop_a')).toBe(3);
  });

  it('corrects Denver and leaves Boston untouched', async () => {
    const cupel = await shop(
      { 'a.csv': 'day,city,t\n2026-01-01,Denver,1\n2026-01-01,Boston,2\n' },
      'tables: { a: { from: shop.a, key: [day, city] } }',
    );
    await cupel.succeeds();
    cupel.write({ 'a.csv': 'day,city,t\n2026-01-01,Denver,3\n2026-01-01,Boston,2\n' });
    await cupel.succeeds();
    expect(await cupel.rows('SELECT city, t, _load_id FROM silver.a ORDER BY 1')).toEqual([
      ['Boston', 2, 1],
      ['Denver', 3, 2],
    ]);
  });

  it('holds back all of a blocked group, and none of the others', async () => {
    const cupel = await startCupel();
    cupel.write({ 'one/a.csv': BAD, 'one/b.csv': A, 'two/c.csv': A, 'three/d.csv': Buffer.from([0xff, 0x0a]) });
    await cupel.apply(`
      sources: { one: { kind: files, path: one }, two: { kind: files, path: two }, three: { kind: files, path: three } }
      tables: { a: { from: one.a, rules: { negative: { when: n < 0, then: block } } } }`);
    const run = await cupel.fails();
    expect(await cupel.rows('SELECT node FROM cupel.publications')).toEqual([['silver.two_c']]);
    expect(stepOf(run, 'silver.one_b')).toMatchObject({
      status: 'skipped',
      message: 'Built, but its group was not published.',
    });
    expect(await cupel.rows(`SELECT nspname FROM pg_namespace WHERE nspname LIKE 'cupel_work%'`)).toEqual([]);
  });

  it('brings back a table that was dropped by hand, and never takes over a foreign one', async () => {
    const cupel = await shop({ 'a.csv': A }, PROJECT);
    await cupel.rows('CREATE TABLE gold.doubled (mine integer)');
    expect((await cupel.blocks()).error.message).toContain('Cupel did not create it');
    for (let round = 0; round < 2; round++) {
      await cupel.rows('DROP TABLE gold.doubled');
      await cupel.succeeds();
      expect(await cupel.rows(SUMS)).toEqual([[60, 120]]);
    }
  });

  it('ends at the file’s rows after any series of edits, with a key or without', async () => {
    const cupel = await shop(
      { 'a.csv': 'id,v\n1,a\n' },
      `tables:
      bag: { from: shop.a, gates: { allow_empty: true } }
      keyed: { from: shop.a, key: id, gates: { allow_empty: true } }\nmodels: { objects: { sql: "SELECT json_build_object('v', v) AS j FROM silver.bag" } }`,
    );
    await cupel.succeeds();
    const versions = fc.sample(fc.array(fc.tuple(fc.integer({ min: 1, max: 4 }), fc.constantFrom('a', 'b', null))), {
      seed: 3,
      numRuns: 20,
    });
    const sorted = (rows) => rows.map(String).toSorted();
    for (const rows of versions) {
      cupel.write({ 'a.csv': `id,v\n${rows.join('\n')}` });
      const {
        read = 0,
        out = 0,
        quarantined = 0,
        duplicates = 0,
      } = stepOf(await cupel.succeeds(), 'silver.keyed').rows;
      expect(out + quarantined + duplicates).toBe(read);
      expect(sorted(await cupel.rows('SELECT id, v FROM silver.bag'))).toEqual(sorted(rows));
      expect(sorted(await cupel.rows('SELECT id, v FROM silver.keyed'))).toEqual(sorted([...new Map(rows)]));
      expect(sorted(await cupel.rows(`SELECT j ->> 'v' FROM gold.objects`))).toEqual(sorted(rows.map(([, v]) => [v])));
    }
  });
});
