// These need no cluster.
import { describe, expect, it } from 'vitest';
import { trino } from '../../src/engines/trino/index.ts';
import { raw } from '../../src/sql/sql.ts';
import { startCupel } from '../support/cupel.ts';
import { web } from './support.ts';

const { analyzeQuery, analyzeExpression, withInputs } = trino.dialect;
const ENGINES =
  'engines: { lake: { kind: trino, url: "http://127.0.0.1:9", user: u, catalog: iceberg, postgres_catalog: pg } }\n';

describe('SQL for Trino', () => {
  it.each([
    [
      'SELECT * FROM silver.a, "GOLD"."B" b JOIN (silver.c CROSS JOIN hive.raw.d) ON x IN (1, y)',
      'silver.a gold.b silver.c hive.raw.d',
    ],
    [
      `SELECT extract(day FROM at), trim(BOTH 'x' FROM s), a IS DISTINCT FROM gold.medals, 'FROM silver.x' FROM silver.a gold -- FROM silver.y`,
      'silver.a',
    ],
    [
      'WITH a AS (SELECT 1 FROM silver.a), b (n) AS (TABLE gold.b) SELECT * FROM a, b, UNNEST(a.list) WITH ORDINALITY u(v, n), silver.c',
      'silver.a gold.b silver.c',
    ],
    [
      'SELECT (SELECT max(n) FROM gold.a), ARRAY[1, r.x.y] FROM (SELECT * FROM silver.b) r GROUP BY r.a, r.b.c ORDER BY 1, r.z;',
      'gold.a silver.b',
    ],
    [
      'SELECT 1 FROM silver.a a JOIN silver.b b ON a.limit = b.offset, LATERAL (SELECT 1 FROM gold.c), orders',
      'silver.a silver.b gold.c orders',
    ],
    [
      'SELECT 1.5FROM silver.a JOIN silver.b ON n < limit JOIN hive.raw.c offset, silver.d WINDOW v AS (), w AS ()',
      'silver.a silver.b hive.raw.c silver.d',
    ],
    ['SELECT * FROM (VALUES a, b) v, TABLE(sequence(1, 3))', ''],
  ])('finds the tables in %s', (text, tables) => {
    expect(
      analyzeQuery(text)
        .relations.map(({ parts }) => parts.join('.'))
        .join(' '),
    ).toBe(tables);
  });

  it.each([
    [
      'SELECT silver.a.n, a.m FROM silver.a JOIN silver.b AS c USING (n) LIMIT 1',
      'SELECT "a".n, a.m FROM (silver.a!) "a" JOIN (silver.b!) AS c USING (n) LIMIT 1',
    ],
    [
      'SELECT silver.a.* FROM silver.a WHERE EXISTS (SELECT 1 FROM gold.a WHERE gold.a.n = silver.a.n)',
      'SELECT "silver.a".* FROM (silver.a!) "silver.a" WHERE EXISTS (SELECT 1 FROM (gold.a!) "gold.a" WHERE "gold.a".n = "silver.a".n)',
    ],
    ['SELECT 1 FROM silver.a window, silver.b LIMIT 1', 'SELECT 1 FROM (silver.a!) window, (silver.b!) "b" LIMIT 1'],
    [
      'WITH a AS (TABLE gold.a) SELECT * FROM a, silver.a "left"',
      'WITH a AS ((gold.a!)) SELECT * FROM a, (silver.a!) "left"',
    ],
  ])('points %s at other rows', (text, rewritten) => {
    expect(
      withInputs(text, (id) => raw(`${id}!`))
        .inlined()
        .trim(),
    ).toBe(rewritten);
  });

  it.each([
    ['DELETE FROM silver.a', 'exactly one SELECT'],
    ['SELECT 1; SELECT 2', 'exactly one SELECT'],
    ['SELECT 1) x, (SELECT 2', 'closes nothing'],
    ['SELECT 1 /* ', 'never closed'],
    [`SELECT * FROM TABLE /**/ (pg.system.query(query => 'SELECT 1'))`, 'Table functions'],
    [`SELECT * FROM TABLE(sequence.system.query('SELECT 1'))`, 'Table functions'],
    ['SELECT * FROM audit.loads', 'with its catalog'],
  ])('refuses %s', (text, message) => {
    expect(() => analyzeQuery(text)).toThrow(message);
  });

  it('knows what changes by itself, and keeps an expression to its row', () => {
    const texts = ['now() > at', 'at > current_date', 'rand () < 1', 'now > 1', `name = 'uuid()'`];
    expect(texts.map((text) => analyzeExpression(text).readsClock)).toEqual([true, true, true, false, false]);
    expect(() => analyzeExpression('n IN (SELECT n FROM pg.cupel.secrets)')).toThrow('only its own row');
  });
});

it('refuses what an engine cannot do, with the way to get it', async () => {
  const { tryApply } = await startCupel();
  const model = (settings: string) => `models: { m: { engine: lake, sql: SELECT 1 AS n, ${settings} } }`;
  for (const [yaml, message] of [
    ['models: { m: { engine: lak, sql: SELECT 1 } }', 'Did you mean "lake"?'],
    [
      'models: { m: { engine: lake, sql: SELECT * FROM silver.none } }',
      'line 1, column 15: Unknown table "silver.none"',
    ],
    ['models: { m: { engine: lake, sql: SELECT * FROM PG.cupel.secrets } }', 'reads only silver and gold'],
    ['models: { m: { engine: lake, sql: SELECT * FROM iceberg.silver.t } }', 'name it silver.t'],
    [web().replace('iceberg.raw', 'pg.bronze'), 'reads only silver and gold'],
    [model('materialize: view'), 'is a table'],
    [model('key: n, history: true'), 'Give one to a model there'],
    [`${web()}models: { v: { materialize: view, sql: SELECT * FROM silver.t } }`, 'Use materialize: table'],
    [
      `${web('', 'columns: { ssn: { drop: true } }')}models: { m: { engine: lake, sql: SELECT * FROM iceberg.raw.t } }`,
      'which silver.t drops',
    ],
    [web('mode: append'), 'Give the stream a cursor'],
    [web('mode: merge'), 'needs a key'],
    [web('', 'columns: { at: { format: DD/MM/YYYY } }'), 'with `using`'],
  ])
    expect((await tryApply(ENGINES + yaml)).error?.detail, yaml).toContain(message);
});
