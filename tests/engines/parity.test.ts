// The same rows go to a table in Postgres, as a file for each day, and to one on the engine, with the day as its cursor.
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { cluster, lake } from './support.ts';

const SEED = Number(process.env.SEED ?? 1);
const CASES = Number(process.env.CUPEL_CASES ?? 6);
const DAYS = 3;

const maybe = <Value>(value: fc.Arbitrary<Value>) => fc.option(value, { nil: undefined, freq: 2 });
const consequence = {
  then: fc.constantFrom('flag', 'quarantine', 'quarantine', undefined),
  tolerate: fc.oneof({ weight: 4, arbitrary: fc.constant(undefined) }, fc.constantFrom(12, '45%')),
};
const checks = (parent: string) =>
  fc.record({
    rules: fc.record({
      low: fc.record({ when: fc.constantFrom('v < 2', 'v + p < 5', `w LIKE 'b%' AND v IS NULL`), ...consequence }),
      rare: maybe(fc.record({ when: fc.constant('v = 9 AND p = 1'), then: fc.constantFrom('block', 'flag') })),
    }),
    references: maybe(fc.record({ p: fc.record({ table: fc.constant(parent), ...consequence }) })),
    columns: fc.record({
      v: fc.record({
        range: maybe(fc.constant({ min: 1, max: 8 })),
        required: maybe(fc.constant(true)),
        ...consequence,
      }),
      w: fc.record({ accepted: maybe(fc.constant(['a', "b'\\"])), ...consequence }),
      u: fc.record({ unique: fc.constantFrom(true, false, false), ...consequence }),
    }),
  });
const nullable = <Value>(value: fc.Arbitrary<Value>) => fc.option(value, { freq: 12 });
const between = (min: number, max: number) => fc.noBias(fc.integer({ min, max }));
const row = fc.tuple(
  nullable(between(1, 25)),
  nullable(between(0, 9)),
  nullable(fc.constantFrom('a', 'a', 'a', "b'\\", 'c')),
  nullable(between(1, 5)),
  between(1, 150),
);
const cases = fc.record({
  table: checks('silver.parents'),
  model: checks('silver.parents'),
  latest_by: maybe(fc.constant('v')),
  days: fc.array(
    fc.record({
      rows: fc.array(row, { minLength: 8, maxLength: 24, size: 'max' }),
      repeats: between(0, 2),
      parents: fc.constantFrom('1\n2\n3\n4', '1\n2\n3\n4', '1\n2\n3\n4\n5', '2\n3\n4\n5'),
    }),
    { minLength: DAYS, maxLength: DAYS },
  ),
});
const SHAPES = [
  { mode: 'merge', key: 'k' },
  { mode: 'replace', key: 'k' },
  { mode: 'append' },
  { mode: 'replace', distinct: true },
  { mode: 'merge', key: ['p', 'k'] },
  { mode: 'replace' },
];

const literal = (cell) => (typeof cell === 'string' ? `'${cell.replaceAll("'", "''")}'` : String(cell));

describe.skipIf(!cluster)('Postgres and Trino', () => {
  const drawn = fc.sample(cases, { seed: SEED, numRuns: CASES });
  it.each(drawn.map((one, index) => ({ ...one, ...SHAPES[index % SHAPES.length], index })))(
    `give the same rows, flags and verdicts in case $index of seed ${SEED}, with mode $mode`,
    async ({ table, model, latest_by, days, mode, key, distinct }) => {
      const cupel = await lake();
      const types = { k: 'integer', v: 'integer', w: 'text', p: 'integer', u: 'integer', day: 'integer' };
      const side = (name: string, source: object, engine?: string) => {
        const own = (spec: object) =>
          JSON.parse(JSON.stringify(spec).replaceAll('silver.parents', `silver.${name}_parents`));
        const columns = Object.entries(types).map(([column, type]) => [column, { type, ...table.columns[column] }]);
        const settings = { ...table, key, distinct, latest_by: key && latest_by, columns: Object.fromEntries(columns) };
        const sql = `SELECT p, w, sum(v) % 10 AS v, max(u) AS u FROM silver.${name} GROUP BY p, w`;
        return {
          sources: { [name]: source, [`${name}_list`]: { kind: 'files', path: 'list' } },
          tables: {
            [name]: own({ from: `${name}.t`, ...settings, gates: { max_rejected: '85%' } }),
            [`${name}_parents`]: { from: `${name}_list.parents`, key: 'id' },
          },
          models: { [name]: own({ ...model, sql, engine }) },
        };
      };
      const streams = { t: { table: 'iceberg.raw.t', mode, cursor: mode === 'replace' ? undefined : 'day' } };
      const here = side('here', { kind: 'files', path: 'data', streams: { t: { glob: '*.csv', mode } } });
      const there = side('there', { kind: 'engine', engine: 'lake', streams }, 'lake');
      cupel.write({ 'list/parents.csv': 'id\n1\n', 'data/.keep': '' });
      await cupel.define(
        Object.keys(here)
          .map((kind) => `${kind}: ${JSON.stringify({ ...here[kind], ...there[kind] })}`)
          .join('\n'),
      );
      await cupel.trino(
        'CREATE TABLE iceberg.raw.t (k integer, v integer, w varchar, p integer, u integer, day integer)',
      );

      for (const [day, { rows: fresh, repeats, parents }] of days.entries()) {
        const carried = mode === 'replace' && day > 0 ? days[day - 1].rows.slice(0, 8) : [];
        // Of rows that contradict each other, Postgres keeps the last line, and the engine the greatest text.
        const textOf = (cells) => JSON.stringify(cells.map((cell) => cell?.toString() ?? null));
        const rows = [...fresh, ...fresh.slice(0, repeats), ...carried]
          .map((cells) => [...cells, mode === 'replace' ? 0 : day])
          .toSorted((a, b) => (textOf(a) < textOf(b) ? -1 : 1));
        const file = `data/${mode === 'replace' ? 't' : `day${day}`}.csv`;
        cupel.write({
          [file]: `k,v,w,p,u,day\n${rows.map((cells) => `${cells.join()}\n`).join('')}`,
          'list/parents.csv': `id\n${parents}\n`,
        });
        if (mode === 'replace') await cupel.trino('DELETE FROM iceberg.raw.t');
        await cupel.trino(
          `INSERT INTO iceberg.raw.t VALUES ${rows.map((cells) => `(${cells.map(literal).join()})`).join()}`,
        );

        const run = await cupel.run();
        expect(run.status, run.error?.message).not.toBe('failed');
        const verdicts = (name: string) =>
          cupel.rows(
            `SELECT split_part(table_name, '.', 1), name FROM audit.checks WHERE run_id = $1 AND table_name ~ $2 AND status = 'failed' ORDER BY 1, 2`,
            [run.id, `\\.${name}$`],
          );
        expect(await verdicts('there'), run.error?.message).toEqual(await verdicts('here'));
        if (run.status === 'blocked') {
          if (mode === 'replace') continue;
          break;
        }
        for (const [layer, columns] of [
          ['silver', 'k, v, w, p, u, day'],
          ['gold', 'p, w, CAST(v AS integer), u'],
        ]) {
          const sorted = (found: unknown[][]) => found.map((cells) => JSON.stringify(cells)).toSorted();
          const expected = sorted(await cupel.rows(`SELECT ${columns}, _flags FROM ${layer}.here`));
          expect(
            sorted(await cupel.trino(`SELECT ${columns}, _flags FROM iceberg.${layer}.there`)),
            `${layer}, day ${day}`,
          ).toEqual(expected);
          const quarantined = await cupel.value(
            `SELECT count(*)::int FROM audit.quarantine WHERE table_name = $1 AND NOT blocked
            AND (load_id IS NULL OR load_id IN (SELECT unnest(loads) FROM cupel.publications))`,
            [`${layer}.here`],
          );
          expect(await cupel.trino(`SELECT count(*) FROM iceberg.quarantine.${layer}_there`)).toEqual([[quarantined]]);
        }
      }
    },
  );
});
