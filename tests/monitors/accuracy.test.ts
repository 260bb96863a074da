// The counts that docs/alerts.md reports.
import { describe, expect, it } from 'vitest';
import { countStyledMagnitudes, findAbsurd } from '../../src/warehouse/monitors/magnitudes.ts';
import { LONGEST_HISTORY, rateBreak, SHORTEST_HISTORY, volumeBreak } from '../../src/warehouse/monitors/series.ts';
import { realOlist } from '../support/olist.ts';
import { hasReference } from '../support/reference.ts';
import { afterTest } from '../support/sandbox.ts';

function seeded(seed: number) {
  const uniform = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  const normal = () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
  return { uniform, normal };
}

/** Each point that has enough history, with that history. */
function judged<Point>(series: Point[]) {
  return series
    .map((point, index) => ({ point, history: series.slice(Math.max(index - LONGEST_HISTORY, 0), index) }))
    .slice(SHORTEST_HISTORY);
}

/** How many loads there are, how many warn as they are, and how many when doubled, halved and cut to a tenth. */
function volumeCounts(all: number[][]) {
  const cases = all.flatMap(judged);
  const warned = (factor) =>
    cases.filter(({ point, history }) => volumeBreak(history, Math.round(point * factor)) !== undefined).length;
  return [cases.length, ...[1, 2, 0.5, 0.1].map(warned)];
}

/** The same for null rates: as they are, and with a further 10% and 50% of the filled cells emptied. */
function rateCounts(all: { rows: number; rate: number }[][]) {
  const cases = all.flatMap(judged);
  const warned = (lost) =>
    cases.filter(({ point: { rows, rate }, history }) => {
      const rates = history.map((load) => load.rate);
      return rateBreak(rates, rate + (1 - rate) * lost, rows) !== undefined;
    }).length;
  return [cases.length, ...[0, 0.1, 0.5].map(warned)];
}

function magnitudesOf(values: number[]) {
  const magnitudes = {};
  countStyledMagnitudes(magnitudes, values.join('\0'), '.');
  return magnitudes;
}

const times = <Item>(length: number, make: (index: number) => Item) => Array.from({ length }, (_, at) => make(at));

describe('on seeded series', () => {
  it('volume', () => {
    const { normal } = seeded(7);
    const shapes = {
      steady: () => 10_000 * Math.exp(0.03 * normal()),
      noisy: () => 10_000 * Math.exp(0.15 * normal()),
      growing: (day) => 10_000 * 1.02 ** day * Math.exp(0.03 * normal()),
      weekends: (day) => (day % 7 > 4 ? 3000 : 10_000) * Math.exp(0.05 * normal()),
      small: () => Math.max(20 + Math.sqrt(20) * normal(), 0),
    };
    const counts = Object.entries(shapes).map(
      ([name, rowsOn]) => `${name} ${volumeCounts(times(20, () => times(107, (day) => Math.round(rowsOn(day)))))}`,
    );
    expect(counts).toMatchInlineSnapshot(`
      [
        "steady 2000,0,2000,2000,2000",
        "noisy 2000,0,486,476,1998",
        "growing 2000,0,2000,2000,2000",
        "weekends 2000,0,1890,1946,2000",
        "small 2000,0,2,29,1894",
      ]
    `);
  });

  it('null rate', () => {
    const { uniform } = seeded(8);
    const load = (rows, share) => ({ rows, rate: times(rows, uniform).filter((draw) => draw < share).length / rows });
    const counts = [
      [1000, 0],
      [1000, 0.05],
      [1000, 0.5],
      [50, 0.05],
    ].map(([rows, share]) => `${rows} at ${share} ${rateCounts(times(20, () => times(107, () => load(rows, share))))}`);
    expect(counts).toMatchInlineSnapshot(`
      [
        "1000 at 0 2000,0,2000,2000",
        "1000 at 0.05 2000,0,1341,2000",
        "1000 at 0.5 2000,0,0,1999",
        "50 at 0.05 2000,0,1,1698",
      ]
    `);
  });

  it('outliers', () => {
    const { uniform, normal } = seeded(9);
    const shapes = {
      percentages: () => 100 * uniform(),
      prices: () => 50 * Math.exp(normal()),
      wide: () => 50 * Math.exp(2.5 * normal()),
      pareto: () => 1 / uniform(),
    };
    const counts = Object.entries(shapes).map(([name, draw]) => {
      const columns = times(400, (index) => magnitudesOf(times(index % 2 ? 30 : 1000, draw)));
      const warned = (planted) => columns.filter((column) => findAbsurd([column, magnitudesOf(planted)])).length;
      return `${name} ${[[], [59_577], [9_472_482.51]].map(warned)}`;
    });
    expect(counts).toMatchInlineSnapshot(`
      [
        "percentages 0,400,400",
        "prices 0,390,400",
        "wide 6,6,353",
        "pareto 14,366,400",
      ]
    `);
  });
});

it.skipIf(!hasReference)('on the real Olist data', { timeout: 240_000 }, async () => {
  const cupel = await realOlist(afterTest);
  await cupel.succeeds();
  const warnings = await cupel.rows('SELECT table_name, message FROM audit.anomalies WHERE monitor');
  const numbers = await cupel.rows(
    `SELECT field -> 'magnitudes' FROM audit.loads, jsonb_array_elements(columns) field WHERE field -> 'fits' ? 'decimal'`,
  );
  const largest = (magnitudes) => Math.max(...Object.keys(magnitudes).map(Number));
  const hundredfold = numbers.filter(([column]) => findAbsurd([column, { [largest(column) + 4]: 1 }]));

  // The orders as if each day had been a load.
  const days = await cupel.rows(
    `SELECT purchased_at::date, count(*)::int, count(approved_at)::int, count(shipped_at)::int, count(delivered_at)::int
     FROM silver.orders GROUP BY 1 ORDER BY 1`,
  );
  const unusualDays = judged(days)
    .filter(
      ({ point, history }) =>
        volumeBreak(
          history.map(([, rows]) => rows),
          point[1],
        ) !== undefined,
    )
    .map(({ point: [day, rows], history }) => `${day}: ${history.at(-1)[1]} to ${rows}`);
  expect({
    warnings,
    numbers: [numbers.length, hundredfold.length],
    volume: String(volumeCounts([days.map(([, rows]) => rows)])),
    unusualDays,
    nullRate: String(
      rateCounts([2, 3, 4].map((at) => days.map((day) => ({ rows: day[1], rate: 1 - day[at] / day[1] })))),
    ),
  }).toMatchInlineSnapshot(`
    {
      "nullRate": "1881,0,833,1736",
      "numbers": [
        16,
        14,
      ],
      "unusualDays": [
        "2016-10-22: 39 to 1",
        "2017-01-06: 32 to 4",
        "2017-11-24: 283 to 1176",
        "2017-11-25: 1176 to 499",
        "2018-08-29: 44 to 14",
        "2018-08-30: 14 to 4",
      ],
      "volume": "627,6,161,176,591",
      "warnings": [],
    }
  `);
});
