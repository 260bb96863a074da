import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { writeFinished } from '../tests/support/finished.ts';
import { hasReference, REFERENCE } from '../tests/support/reference.ts';
import { type Bench, Laps } from './harness.ts';

/** By package, the seed that is edited. */
const PACKAGES = { github: 'github_issue_comment_data.csv', xero: 'xero_journal_line_data.csv' };

/** Two real dbt packages, in turns with the psql script that builds and tests them as dbt does. */
export async function dbt(bench: Bench): Promise<void> {
  if (!hasReference) throw new Error('This suite needs the reference data.');
  for (const [name, seed] of Object.entries(PACKAGES)) {
    const folder = bench.folder(name);
    cpSync(path.join(REFERENCE, 'dbt', name), folder, { recursive: true, preserveTimestamps: true });
    const script = path.join(bench.folder('scripts'), `${name}.sql`);
    writeFileSync(
      script,
      execFileSync(process.execPath, [path.join(REFERENCE, 'dbt/reference.mjs'), folder], { maxBuffer: 1e8 }),
    );
    const file = path.join(folder, 'seeds', seed);
    const lines = readFileSync(file, 'utf8').split('\n');
    const laps = new Laps();
    let methods = '';
    for (let round = 0; round < bench.rounds; round++) {
      writeFinished(file, lines.join('\n'));
      laps.add('The psql script', await bench.timeScript(script, folder));
      await bench.withCupel(folder, async (cupel) => {
        const latest = async () =>
          (await cupel.client.GET('/v1/runs/{id}', { params: { path: { id: 'latest' } } })).data!.steps.filter(
            ({ node, method }) => node.startsWith('gold.') && method !== 'skipped',
          );
        laps.add('First run', await cupel.timeRun());
        laps.add('Nothing changed', await cupel.timeRun());
        const always = new Set((await latest()).map(({ node }) => node));
        for (const edit of [1, 2]) {
          writeFinished(file, lines.toSpliced(1, edit).join('\n'));
          laps.add(edit === 1 ? 'A seed loses a row, the first time' : 'A seed loses a row', await cupel.timeRun());
        }
        const tables = (await latest()).filter(({ rows }) => rows.out !== undefined);
        const followed = tables.filter(({ method }) => method === 'incremental').length;
        methods = `${always.size} models are built in every run, for the clock. After the edit, ${followed} of ${tables.length} tables were built incrementally.`;
      });
    }
    laps.report(`dbt's package ${name}`);
    console.log(`  ${methods}`);
  }
}
