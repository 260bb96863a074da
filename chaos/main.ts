// Usage: npm run chaos -- [--faults 200] [--seed 1]
// Three workers refine changing files on a Postgres of their own while they are killed, frozen and cut off.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import fc from 'fast-check';
import { repeat } from '../src/platform/repeat.ts';
import { Cluster } from './cluster.ts';
import { FAULTS } from './faults.ts';
import { CONSISTENT, CONTENTS, Shop } from './shop.ts';

const SETTLE_SECONDS = 180;

const { values } = parseArgs({
  options: { faults: { type: 'string', default: '200' }, seed: { type: 'string', default: '1' } },
});
const [total, seed] = [Number(values.faults), Number(values.seed)];
const home = mkdtempSync(path.join(tmpdir(), 'cupel-chaos-'));
const shop = new Shop(path.join(home, 'shop'));
const cluster = await Cluster.start(home, shop.folder);
const problems: string[] = [];
const counts = new Map<string, number>();
const tally = (name: string): void => void counts.set(name, (counts.get(name) ?? 0) + 1);

try {
  assert.equal(await cluster.runToEnd(), 'succeeded');
  const writer = repeat(300, async () => {
    shop.change();
    await cluster.client.POST('/v1/runs').catch(() => undefined);
  });
  const reader = repeat(20, async () => {
    const [state] = await cluster.query(CONSISTENT).catch(() => []);
    if (state) tally('reads');
    if (state && !state.agrees) problems.push(`A reader saw ${JSON.stringify(state)}.`);
  });

  // Every kind comes once before chance takes over, so that a short run has them all.
  const names = Object.keys(FAULTS);
  const kind = fc.oneof(...names.map((name) => ({ weight: FAULTS[name]!.weight, arbitrary: fc.constant(name) })));
  const draws = fc.sample(fc.record({ name: kind, victim: fc.nat(2), pause: fc.nat(600) }), { seed, numRuns: total });
  try {
    for (const [index, { name: drawn, victim, pause }] of draws.entries()) {
      const name = names[index] ?? drawn;
      await sleep(pause);
      const problem = await FAULTS[name]!.inflict(cluster, victim);
      if (problem) problems.push(problem);
      tally(name);
    }
  } finally {
    await Promise.all([writer.stop(), cluster.thawAll()]);
  }

  for (let waited = 0; (await cluster.query('SELECT FROM cupel.runs WHERE finished_at IS NULL')).length > 0; waited++) {
    assert(waited < SETTLE_SECONDS, 'A run is stuck.');
    await sleep(1000);
  }
  assert.equal(await cluster.runToEnd(), 'succeeded');
  await reader.stop();
  const [final] = await cluster.query(CONTENTS);
  assert.equal(Number(final.sales), shop.sales, 'Rows were lost or doubled.');
  assert.deepEqual(final, await cluster.cleanRebuild(CONTENTS), 'The end differs from a clean rebuild.');
  assert.deepEqual(
    await cluster.query(`SELECT nspname FROM pg_namespace WHERE nspname LIKE 'cupel_work%'`),
    [],
    'Work was left behind.',
  );
  assert.deepEqual([...problems, ...cluster.crashes], []);

  console.log(Object.fromEntries(counts));
  console.table(
    await cluster.query(
      `SELECT status, error ->> 'code' AS code, count(*)::int AS runs, left(min(error ->> 'message'), 90) AS example FROM cupel.runs GROUP BY 1, 2`,
    ),
  );
  console.log(
    `${total} faults: no row lost or doubled, no torn read, no stuck run, and the end equals a clean rebuild.`,
  );
} catch (error) {
  console.error(error);
  process.exitCode = 1;
} finally {
  await cluster.stop();
  rmSync(home, { recursive: true });
}
// The reader of a run that failed is still going.
process.exit();
