import { describe, expect, it } from 'vitest';
import { startCupel, stepOf } from '../support/cupel.ts';
import { csv } from '../support/sandbox.ts';

/** The merged tables silver.a (id, k, n) and silver.b (id, t), under some models. Hidden tables are made by the last run. */
async function warehouse(models, { a = {}, rows = '1,1,1.5\n2,1,2\n3,2,4\n' } = {}) {
  const cupel = await startCupel();
  const streams = { a: { glob: 'a*.csv', mode: 'merge' }, b: { glob: 'b*.csv', mode: 'merge' } };
  const columns = { k: { type: 'integer' }, n: { type: 'numeric' } };
  const tables = { a: { from: 'in.a', key: 'id', columns, ...a }, b: { from: 'in.b', key: 'id' } };
  const define = (own) =>
    cupel.apply(JSON.stringify({ sources: { in: { kind: 'upload', streams } }, tables, models: own }));
  await define(models);
  let files = 0;
  const upload = (table, lines, header = table === 'a' ? 'id,k,n' : 'id,t') =>
    cupel.upload('in', `${table}${++files}.csv`, `${header}\n${lines}`);
  const send = async (lines, table = 'a', request = {}) => (await upload(table, lines), cupel.run(request));
  await upload('b', '1,one\n2,two\n');
  await send(rows);
  await send('0,2,0\n');
  /** Expects the model to be built so, and to equal its SQL digit for digit. */
  const expectBuilt = async (run, method = 'incremental', name = 'm') => {
    expect(run.status, run.error?.message).toBe('succeeded');
    const step = stepOf(run, `gold.${name}`);
    expect(step.method, step.reason).toBe(method);
    const texts = (from) => `ARRAY(SELECT (to_jsonb(own) - '_flags')::text FROM ${from} own ORDER BY 1)::text`;
    const [[own, due]] = await cupel.rows(`SELECT ${texts(`gold.${name}`)}, ${texts(`(${models[name].sql})`)}`);
    expect(own).toBe(due);
    return step;
  };
  const hidden = () => cupel.value(`SELECT count(*)::int FROM pg_tables WHERE schemaname = 'cupel_hidden'`);
  return { ...cupel, define, upload, send, expectBuilt, hidden };
}

const SUMS = { m: { key: 'k', sql: 'SELECT k, sum(n), avg(n), max(n), count(*) FROM silver.a GROUP BY k' } };

describe('a running total', () => {
  it('has the decimals of the terms that are left, and recovers from NaN and infinity', async () => {
    const term = `CASE n WHEN 101 THEN 'NaN' WHEN 102 THEN 'Infinity' WHEN 103 THEN '-Infinity' ELSE n END`;
    const cupel = await warehouse({
      m: { sql: `SELECT k, sum(${term})::text, avg(${term})::text AS mean FROM silver.a GROUP BY k` },
    });
    for (const line of ['1,1,0.12345', '1,1,3', '1,1,101', '1,1,102', '2,1,103', '1,1,1.10', '2,1,', '1,1,'])
      await cupel.expectBuilt(await cupel.send(`${line}\n`));
  });

  it('shows a key in a spelling that a row still has', async () => {
    const cupel = await warehouse(
      { m: { sql: 'SELECT n, count(*) FROM silver.a GROUP BY n' } },
      { rows: '1,1,7.0\n2,1,7.00\n' },
    );
    for (const line of ['1,1,8', '1,1,7.000\n2,1,9']) await cupel.expectBuilt(await cupel.send(`${line}\n`));
  });
});

it('tells a count(*) in a subquery from its own', async () => {
  const cupel = await warehouse({
    m: { sql: 'SELECT k, count(*) * 100 / (SELECT count(*) FROM silver.a) AS share FROM silver.a GROUP BY k' },
  });
  expect((await cupel.expectBuilt(await cupel.send('9,1,1\n'))).reason).toContain('recomputed from its hidden tables');
});

it('keeps a choice among ties until its rows change, and then chooses among those that are left', async () => {
  const sql = 'SELECT b.id, (SELECT a.id FROM silver.a WHERE a.k = b.id ORDER BY n DESC LIMIT 1) AS best FROM silver.b';
  const cupel = await warehouse({ m: { sql } }, { rows: '1,1,5\n2,1,5\n3,1,5\n' });
  for (const left of [2, 1]) {
    const run = await cupel.send(`${await cupel.value('SELECT best FROM gold.m WHERE id = 1')},2,0\n`);
    expect(stepOf(run, 'gold.m').method).toBe('incremental');
    const among = 'SELECT count(*)::int, bool_or(a.id = best) FROM silver.a, gold.m WHERE m.id = 1 AND k = 1';
    expect(await cupel.rows(among)).toEqual([[left, true]]);
  }
});

describe('a check blocks as in a full build, and follows changes again once mended:', () => {
  it.each([
    ['a key', { key: 'k', sql: 'SELECT k, id FROM silver.a WHERE n > 3' }, 'has 2 rows for 1 value of its key'],
    [
      'a sum',
      { conserves: { n: 'silver.a.n' }, sql: 'SELECT n FROM silver.a WHERE n < 9' },
      'n sums to 7.5 but silver.a.n sums to 16.5',
    ],
    [
      'a tolerance',
      { rules: { big: { when: 'n > 3', tolerate: 1 } }, sql: 'SELECT n FROM silver.a' },
      'broken by 2 rows',
    ],
    [
      'a reference',
      {
        references: { n: { table: 'silver.b', then: 'block' } },
        sql: 'SELECT n::int FROM silver.a WHERE n NOT IN (0, 4)',
      },
      'not in silver.b',
    ],
  ])('%s', async (_name, m, message) => {
    const cupel = await warehouse({ m });
    const blocked = await cupel.send('9,2,9\n');
    expect([blocked.status, blocked.error.message]).toEqual(['blocked', expect.stringContaining(message)]);
    expect((await cupel.blocks({ full_refresh: true })).error.message).toBe(blocked.error.message);
    await cupel.expectBuilt(await cupel.send('9,2,1\n'));
  });
});

it('fails as a full build does on a bad row, and not on a pair of rows that never exist together', async () => {
  const cupel = await warehouse({ m: { sql: 'SELECT 1 / (a.n - length(b.t) - 10) AS r FROM silver.a, silver.b' } });
  await cupel.upload('b', '1,four\n2,four\n');
  const run = await cupel.send('1,1,13\n');
  expect((await cupel.expectBuilt(run, stepOf(run, 'gold.m').method)).status).toBe('succeeded');
  expect((await cupel.send('1,1,14\n')).error.message).toContain('division by zero');
});

it('builds in full, with the reason, what it cannot follow', async () => {
  const reasons = {
    'SELECT id, row_number() OVER (ORDER BY id) FROM silver.a': '`row_number()` has no PARTITION BY.',
    'SELECT k, count(*) FROM silver.a GROUP BY ROLLUP (k)': 'It has ROLLUP, CUBE or GROUPING SETS.',
    'WITH RECURSIVE r AS (SELECT id FROM silver.a UNION SELECT id / 2 FROM r) TABLE r': 'It has WITH RECURSIVE.',
  };
  const models = Object.fromEntries(Object.keys(reasons).map((sql, at) => [`m${at}`, { sql }]));
  const cupel = await warehouse(models);
  const runs = [await cupel.send('5,1,1\n', 'a', { explain: true }), await cupel.run()];
  for (const [at, reason] of Object.values(reasons).entries())
    for (const run of runs)
      expect(stepOf(run, `gold.m${at}`)).toMatchObject({ method: 'full', reason: `silver.a changed. ${reason}` });
});

it('is explained ahead of any change, by what only compiling it shows too', async () => {
  const reasons = {
    'SELECT id, row_number() OVER (ORDER BY id) FROM silver.a': '`row_number()` has no PARTITION BY.',
    'SELECT id, to_jsonb(b) FROM (SELECT id FROM silver.a) b': 'It uses a whole row as a value.',
    'SELECT id FROM silver.a': '',
  };
  const models = Object.fromEntries(Object.keys(reasons).map((sql, at) => [`m${at}`, { sql }]));
  const cupel = await warehouse({});
  await cupel.define(models);
  const explained = async () => {
    const run = await cupel.succeeds({ explain: true });
    return Object.keys(models).map(
      (name) => `${stepOf(run, `gold.${name}`).method}: ${stepOf(run, `gold.${name}`).reason}`,
    );
  };
  const ahead = (start) =>
    Object.values(reasons).map((why) => start + (why && ` Any change will rebuild it in full. ${why}`));
  expect(await explained()).toEqual(ahead('full: It has not been published yet.'));
  await cupel.succeeds();
  expect(await explained()).toEqual(ahead('skipped: Unchanged.'));
  await cupel.upload('a', '5,1,1\n');
  expect(await explained()).toEqual(
    Object.values(reasons).map((why) => (why ? `full: silver.a changed. ${why}` : 'incremental: silver.a changed.')),
  );
});

it('is rebuilt if someone has edited its rows by hand', async () => {
  const cupel = await warehouse({ m: { sql: 'SELECT id, n FROM silver.a' } });
  await cupel.rows('UPDATE gold.m SET n = 99');
  expect((await cupel.expectBuilt(await cupel.send('1,1,7\n'), 'full')).reason).toContain('Something else has changed');
});

describe('hidden tables', () => {
  it('stay as they are in a dry run, an environment and a blocked run', async () => {
    const cupel = await warehouse({
      ...SUMS,
      guard: { sql: 'SELECT n FROM silver.a', rules: { big: { when: 'n > 50', then: 'block' } } },
    });
    const dry = await cupel.send('1,2,10\n', 'a', { dry_run: true });
    expect(stepOf(dry, 'gold.m')).toMatchObject({ method: 'incremental', rows: { updated: 2 } });
    await cupel.succeeds({ environment: 'dev' });
    expect(await cupel.value('SELECT sum::text FROM dev_gold.m WHERE k = 2')).toBe('14');
    expect((await cupel.send('2,1,60\n')).status).toBe('blocked');
    await cupel.expectBuilt(await cupel.send('2,1,6\n'));
  });

  it('go with a rollback, a full refresh or the model, and are made again by production alone', async () => {
    const cupel = await warehouse(SUMS);
    const { id } = await cupel.send('1,2,10\n');
    expect(await cupel.hidden()).toBeGreaterThan(0);
    await cupel.client.POST('/v1/runs/{id}/rollback', { params: { path: { id }, query: { wait: true } } });
    expect(stepOf(await cupel.send('2,1,3\n', 'a', { dry_run: true }), 'gold.m').method).toBe('full');
    expect(await cupel.hidden()).toBe(0);
    await cupel.expectBuilt(await cupel.run(), 'full');
    await cupel.expectBuilt(await cupel.send('2,1,4\n'));
    await cupel.succeeds({ full_refresh: true });
    expect(await cupel.hidden()).toBe(0);
    await cupel.expectBuilt(await cupel.send('2,1,5\n'), 'full');
    await cupel.define({});
    await cupel.client.DELETE('/v1/models/{name}', { params: { path: { name: 'm' }, query: { drop: true } } });
    expect(await cupel.hidden()).toBe(0);
  });

  it('survive VACUUM FULL between runs, and an input that gains a column', async () => {
    const cupel = await warehouse(SUMS);
    await cupel.rows('VACUUM FULL');
    await cupel.expectBuilt(await cupel.send('1,2,10\n'));
    await cupel.upload('a', '2,2,1,new\n', 'id,k,n,note');
    expect((await cupel.expectBuilt(await cupel.run(), 'full')).reason).toContain('The columns of silver.a change.');
  });
});

it('feeds a history, and takes back its findings in a rollback', async () => {
  const cupel = await warehouse({ m: { ...SUMS.m, history: true, rules: { big: { when: 'sum > 3.9' } } } });
  const flagged = () => cupel.rows(`SELECT record ->> 'k' FROM audit.anomalies WHERE table_name = 'gold.m'`);
  const run = await cupel.send('3,1,4\n');
  await cupel.expectBuilt(run);
  expect([await flagged(), await cupel.value('SELECT count(*)::int FROM gold.m_history')]).toEqual([[['1']], 5]);
  await cupel.client.POST('/v1/runs/{id}/rollback', { params: { path: { id: run.id }, query: { wait: true } } });
  expect(await flagged()).toEqual([['2']]);
});

it('keeps a table incremental while the one it refers to only gains keys that none of its rows lacks', async () => {
  const cupel = await warehouse({}, { a: { references: { k: { table: 'b' } } } });
  const methodAfter = async (lines, table) => stepOf(await cupel.send(lines, table), 'silver.a').method;
  const flagged = () => cupel.rows(`SELECT id FROM silver.a WHERE _flags <> '{}'`);
  await cupel.upload('b', '3,three\n');
  expect([await methodAfter('7,3,1\n8,4,1\n', 'a'), await flagged()]).toEqual(['incremental', [[8]]]);
  expect([await methodAfter('5,five\n', 'b'), await flagged()]).toEqual(['incremental', [[8]]]);
  expect([await methodAfter('4,four\n', 'b'), await flagged()]).toEqual(['full', []]);
});

it('builds in full from a large change, with the checks of its table', async () => {
  const rows = (n) => csv('', 12_000, (id) => `${id},${1 + (id % 2)},${id % 3 ? id : n}`).slice(1);
  const cupel = await warehouse(SUMS, {
    rows: rows(1),
    a: { history: true, references: { k: { table: 'b', then: 'block' } } },
  });
  const run = await cupel.send(rows(2));
  expect(stepOf(run, 'silver.a')).toMatchObject({ method: 'incremental', rows: { updated: 4000 } });
  expect((await cupel.expectBuilt(run, 'full')).reason).toContain(
    'of the rows of silver.a, so a full build is cheaper',
  );
  expect((await cupel.send(`${rows(3)}20000,9,1\n`)).status).toBe('blocked');
});

it('reads no large table whole for a small change, and gives up on a change that reaches most rows', async () => {
  const models = {
    m: { sql: 'SELECT a.id, t FROM silver.a JOIN silver.b ON b.id = a.k' },
    sums: SUMS.m,
    firsts: { sql: 'SELECT id FROM silver.a ORDER BY n DESC, id LIMIT 3' },
  };
  const cupel = await warehouse(models, { rows: csv('', 30_000, (id) => `${id},${1 + (id % 2)},${id}`).slice(1) });
  const rowsRead = async () => {
    await cupel.rows(
      'SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() AND query !~ $1',
      ['LISTEN'],
    );
    return cupel.value(
      `SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0))::int FROM pg_stat_user_tables WHERE schemaname IN ('silver', 'gold', 'cupel_hidden')`,
    );
  };
  const before = await rowsRead();
  const run = await cupel.send('30000,2,1\n30001,1,5\n');
  expect((await rowsRead()) - before).toBeLessThan(500);
  for (const name of Object.keys(models))
    expect((await cupel.expectBuilt(run, 'incremental', name)).reason).toBe('silver.a changed.');
  expect((await cupel.expectBuilt(await cupel.send('1,uno\n', 'b'), 'full')).reason).toContain(
    'may reach any of its rows',
  );
});

it('lets a correlated subquery search an index of a table that is new, or built in full', async () => {
  const cupel = await startCupel();
  const size = 60_000;
  const upload = (shift: number) =>
    cupel.upload(
      'in',
      'a.csv',
      `id,k,j\n${Array.from({ length: size }, (_row, id) => `${id},${id + shift},${id}\n`).join('')}`,
    );
  // Without an index, the model would read 3.6 billion rows, and this test would run out of time.
  const define = (column: string) =>
    cupel.apply(
      JSON.stringify({
        sources: { in: { kind: 'upload' } },
        tables: { a: { from: 'in.a', key: 'id', indexes: ['k'] } },
        models: { m: { sql: `SELECT (SELECT max(id) FROM silver.a WHERE ${column} = own.id) AS n FROM silver.a own` } },
      }),
    );
  const found = async (shift: number) => {
    await upload(shift);
    await cupel.succeeds();
    return cupel.value('SELECT count(n)::int FROM gold.m');
  };
  await define('k');
  expect(await found(1)).toBe(size - 1);
  expect(await found(2)).toBe(size - 2);
  await cupel.rows('CREATE INDEX ON silver.a (j)');
  await define('j');
  expect(await found(3)).toBe(size);
});
