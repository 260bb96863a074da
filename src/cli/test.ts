import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { CupelError, messageOf } from '../platform/errors.ts';
import { count } from '../platform/wording.ts';
import { Database } from '../postgres/database.ts';
import { loadProject } from '../projects/load.ts';
import { runTests } from '../projects/testing/suite.ts';
import { withServer } from './database.ts';
import { EXIT } from './exit.ts';
import { junitOf } from './junit.ts';
import { styled } from './terminal.ts';
import { reportOf, type TestReport } from './test-report.ts';

export async function testCommand(
  path: string,
  { select, junit }: { select?: string[]; junit?: string },
): Promise<number> {
  const project = await loadProject(path);
  const reports: TestReport[] = [];
  await withServer(async (server, config) => {
    const database = await Database.open(server.url, config);
    await runTests(database, project, select, (result) => {
      const report = reportOf(result);
      reports.push(report);
      print(report);
    }).finally(() => database.close());
  });
  const failed = reports.filter(({ problem }) => problem).length;
  if (reports.length === 0) console.log(`No model of ${project.name} has tests.`);
  else console.log(`\n${count(reports.length - failed, 'test')} passed${failed > 0 ? `, ${failed} failed` : ''}.`);
  if (junit !== undefined) await save(junit, junitOf(project.name, reports));
  return failed > 0 ? EXIT.failed : EXIT.succeeded;
}

function print({ model, name, problem }: TestReport): void {
  if (!problem) return console.log(`${styled(process.stdout, 'green', '✓')} ${model}.${name}`);
  console.log(`${styled(process.stdout, 'red', '✗')} ${model}.${name}: ${problem.message}`);
  for (const line of problem.lines) console.log(`    ${line}`);
}

async function save(file: string, text: string): Promise<void> {
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, text);
  } catch (error) {
    throw new CupelError('invalid_request', `Cannot write ${file}: ${messageOf(error)}.`);
  }
}
