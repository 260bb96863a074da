import { execFile } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { generate } from '../examples/olist/generate.ts';
import { ROOT } from '../tests/support/process.ts';
import { hasReference, REFERENCE } from '../tests/support/reference.ts';
import { type Bench, median, report, time } from './harness.ts';

/** The example warehouse, from trigger to published, in turns with the plain psql script on the same files. */
export async function olist(bench: Bench): Promise<void> {
  const project = bench.folder('olist');
  const data = bench.folder('olist/data');
  for (const part of ['cupel.yaml', 'models'])
    cpSync(path.join(ROOT, 'examples/olist', part), path.join(project, part), { recursive: true });
  const isReal = hasReference && !process.env.BENCH_SCALE;
  if (isReal) {
    const packed = path.join(REFERENCE, 'olist/data');
    for (const file of readdirSync(packed))
      writeFileSync(path.join(data, file.replace(/\.gz$/, '')), gunzipSync(readFileSync(path.join(packed, file))));
  } else generate(data, Number(process.env.BENCH_SCALE ?? 1));

  const paymentsFile = path.join(data, 'olist_order_payments_dataset.csv');
  const payments = readFileSync(paymentsFile, 'utf8');
  const changed = payments
    .split('\n')
    .map((line, index) =>
      index % 100 === 50 ? line.replace(/[\d.]+$/, (value) => (Number(value) + 1).toFixed(2)) : line,
    );
  const times = { baseline: [] as number[], first: [] as number[], unchanged: [] as number[], changed: [] as number[] };
  const memory: number[] = [];

  for (let round = 0; round < bench.rounds; round++) {
    if (hasReference) {
      const script = path.join(REFERENCE, 'olist/baseline.sql');
      await bench.withDatabase(async (url) =>
        times.baseline.push(
          await time(() =>
            promisify(execFile)('psql', ['-Xq', '-v', 'ON_ERROR_STOP=1', '-f', script, url], { cwd: data }),
          ),
        ),
      );
    }
    await bench.withCupel(project, async (cupel) => {
      times.first.push(await cupel.timeRun());
      times.unchanged.push(await cupel.timeRun());
      writeFileSync(paymentsFile, changed.join('\n'));
      times.changed.push(await cupel.timeRun());
      writeFileSync(paymentsFile, payments);
      memory.push(cupel.peakMegabytes());
    });
  }

  report(`Olist, ${isReal ? 'real' : 'generated'} files`, {
    ...(hasReference && { 'baseline.sql': times.baseline }),
    'Cupel, first run': times.first,
    'Cupel, nothing changed': times.unchanged,
    'Cupel, 1% of the payments changed': times.changed,
  });
  console.log(
    `  The unchanged run takes ${((100 * median(times.unchanged)) / median(times.first)).toFixed(1)}% of the first. Node's peak: ${Math.max(...memory).toFixed(0)} MB.`,
  );
}
