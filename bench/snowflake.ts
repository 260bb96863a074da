// Delivers a table to the tests' stand-in for Snowflake. Only Cupel's side says anything about a real account.
import { createWriteStream, writeFileSync } from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { CopyOut } from '../src/platform/copy-out.ts';
import { withConnection } from '../src/postgres/connection.ts';
import { startSnowflake } from '../tests/support/snowflake/stand-in.ts';
import { type Bench, median, report, time } from './harness.ts';

const LARGEST = Number(process.env.BENCH_ROWS ?? 1_000_000);
const MOST_STATEMENTS = 11;

interface Measurement {
  bare: number;
  /** From the last statement before the table is read to the first after it. */
  files: number;
  statements: number;
  megabytes: number;
}

export async function snowflake(bench: Bench): Promise<void> {
  const sizes = [LARGEST / 10, LARGEST / 2, LARGEST];
  const results = sizes.map((): Measurement[] => []);
  for (let round = 0; round < bench.rounds; round++) {
    for (const [index, rows] of sizes.entries()) results[index]!.push(await measure(bench, rows));
  }

  const largest = results.at(-1)!;
  report(`Snowflake: ${LARGEST.toLocaleString('en-US')} rows into compressed files`, {
    'a bare COPY through gzip': largest.map(({ bare }) => bare),
    'Cupel, checking every value first': largest.map(({ files }) => files),
  });
  const peaks = results.map((rounds) => median(rounds.map(({ megabytes }) => megabytes)));
  for (const [index, rows] of sizes.entries()) {
    const statements = Math.max(...results[index]!.map((result) => result.statements));
    const peak = peaks[index]!;
    console.log(
      `  ${rows.toLocaleString('en-US').padStart(10)} rows: ${statements} statements, peak memory ${peak.toFixed(0)} MB  ratio ${(peak / peaks[0]!).toFixed(2)}`,
    );
    if (statements > MOST_STATEMENTS) throw new Error(`That is more than ${MOST_STATEMENTS} statements.`);
  }
}

async function measure(bench: Bench, rows: number): Promise<Measurement> {
  let close = (): unknown => undefined;
  const standIn = await startSnowflake((work) => (close = work));
  const folder = bench.folder('snowflake');
  // A model, so that the process does nothing heavy but deliver, and its peak memory is the delivery's.
  const sql = `SELECT n AS id, 'T' || n % 500 AS ticker, date '2020-01-01' + n % 2000 AS day, round(n / 7.0, 4) AS close,
                 n::bigint * 13 AS volume, md5(n::text) AS note FROM generate_series(1, ${rows}) n`;
  const analytics = { ...standIn.settings, token: standIn.credentials.token, deliver: { PRICES: 'gold.prices' } };
  writeFileSync(
    path.join(folder, 'cupel.yaml'),
    JSON.stringify({ models: { prices: { key: 'id', sql } }, destinations: { analytics } }),
  );
  const moments: number[] = [];
  for (const statement of [/^SHOW/, /^CREATE TEMPORARY/]) {
    standIn.intercept(statement, (run) => {
      moments.push(performance.now());
      return run();
    });
  }

  try {
    return await bench.withCupel(folder, async (served) => {
      await served.timeRun();
      if (standIn.rowCount('PRICES') !== rows) throw new Error('Not every row arrived.');
      const bare = await withConnection(served.url, (client) =>
        time(() =>
          pipeline(
            client.query(new CopyOut('COPY gold.prices TO STDOUT (FORMAT csv)')),
            createGzip({ level: 1 }),
            createWriteStream(path.join(folder, 'bare.csv.gz')),
          ),
        ),
      );
      const files = (moments[1]! - moments[0]!) / 1000;
      return { bare, files, statements: standIn.statements.length, megabytes: served.peakMegabytes() };
    });
  } finally {
    close();
  }
}
