import { describe, expect, it } from 'vitest';
import { stepOf } from '../support/cupel.ts';
import { cluster, lake } from './support.ts';

const onEngine = (sql: string, more = {}) => ({ engine: 'lake', sql, ...more });
const models = (all: object) => `models: ${JSON.stringify(all)}`;

describe.skipIf(!cluster)('values on an engine', () => {
  it('lose the padding of a char, as in Postgres, and stay numbers within a row', async () => {
    const cupel = await lake();
    await cupel.trino(`CREATE TABLE hive.raw.t AS SELECT code, ARRAY[code] AS codes, MAP(ARRAY[code], ARRAY[1]) AS named,
      CAST('7' AS char(3)) AS n FROM (VALUES CAST('ab' AS char(5))) t(code)`);
    await cupel.define(`sources: { web: { kind: engine, engine: lake, streams: { t: { table: hive.raw.t } } } }
tables: { t: { from: web.t, columns: { n: { type: integer } }, rules: { found: { when: "code = 'ab'", then: flag } } } }
${models({
  here: { sql: `SELECT 'ab'::char(5) AS code` },
  there: onEngine(`SELECT CAST(code AS char(4)) AS code, codes, named, n, t._flags AS flags, ARRAY[-0e0] AS zero,
    CAST(ROW(REAL '0.1') AS row(r real)) AS nested FROM silver.t JOIN gold.here USING (code)`),
  back: { sql: 'SELECT * FROM gold.there' },
})}`);
    await cupel.succeeds();
    expect(await cupel.rows('SELECT code, codes, named, n, flags, zero::text, nested FROM gold.back')).toEqual([
      ['ab', ['ab'], { ab: 1 }, 7, ['found'], '{-0}', { r: 0.1 }],
    ]);
  });

  it('are conserved as in Postgres when they are floats', async () => {
    const cupel = await lake();
    const project = (tiny: string) =>
      models({
        here: {
          sql: 'SELECT x::float8, y::real, 1e-12::float8 AS z FROM (VALUES (12345678.1, 0.1), (0.2, 0.6), (NULL, NULL)) v(x, y)',
        },
        there: onEngine(`SELECT sum(x) AS x, sum(y) AS y, ${tiny} AS z FROM gold.here`, {
          conserves: { x: 'gold.here.x', y: 'gold.here.y', z: 'gold.here.z' },
        }),
      });
    await cupel.define(project('sum(z)'));
    await cupel.succeeds();
    await cupel.define(project('2 * sum(z)'));
    expect((await cupel.blocks()).error.message).toContain('z sums to 0.000000000006 but');
  });

  it('show in samples also when they hold a NUL', async () => {
    const cupel = await lake();
    await cupel.define(models({ there: onEngine('SELECT chr(0) AS k') }));
    const { plan } = stepOf(await cupel.succeeds({ dry_run: true }), 'gold.there');
    expect(plan.samples).toMatchObject([{ after: { k: '\uFFFD' } }]);
    await cupel.define(models({ there: onEngine('SELECT chr(0) AS k FROM (VALUES 1, 2)', { key: 'k' }) }));
    expect((await cupel.blocks()).error.message).toContain('2 rows for 1 value of its key');
  });

  it('have no _flags in a *', async () => {
    const cupel = await lake();
    const here = { sql: 'SELECT generate_series(1, 2) AS n', rules: { odd: { when: 'n = 1', then: 'flag' } } };
    const project = (sql: string) => models({ here, there: onEngine(sql) });
    const clean = `SELECT * FROM gold.here WHERE NOT contains(_flags, 'odd')`;
    await cupel.define(project(`WITH clean AS (${clean}) SELECT * FROM clean UNION ALL ${clean} ORDER BY _flags, n`));
    await cupel.succeeds();
    expect(await cupel.trino('SELECT * FROM iceberg.gold.there')).toEqual([
      [2, []],
      [2, []],
    ]);
    await cupel.define(project(`WITH clean AS (${clean}) SELECT DISTINCT n FROM clean`));
    for (const [sql, message] of [
      [`SELECT n FROM (${clean} EXCEPT SELECT * FROM gold.here)`, 'Name the columns'],
      [`(${clean}) INTERSECT ALL (TABLE gold.here)`, 'Name the columns'],
      [`SELECT DISTINCT * FROM (${clean})`, 'Name the columns'],
      ['SELECT n, _flags FROM gold.here', 'Rename the column'],
    ])
      expect((await cupel.tryApply(cupel.engines() + project(sql))).error.detail).toContain(message);
  });
});
