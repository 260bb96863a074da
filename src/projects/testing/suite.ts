import { randomUUID } from 'node:crypto';
import { sweepWorkspaces } from '../../build/workspace.ts';
import { readDefinitions } from '../../catalog/definitions.ts';
import { readStreams } from '../../catalog/snapshot.ts';
import { withEphemeralAsViews } from '../../definitions/ephemeral.ts';
import { buildGraph, type Graph } from '../../definitions/graph.ts';
import { isMisspelling } from '../../definitions/misspelling.ts';
import type { ModelTest, Row } from '../../definitions/model-test.ts';
import { type Fault, faultError } from '../../platform/errors.ts';
import { suggestion } from '../../platform/wording.ts';
import type { Database } from '../../postgres/database.ts';
import type { LocalProject } from '../load.ts';
import { overlayProject } from '../overlay.ts';
import { type Outcome, runTest } from './run-test.ts';
import { Survey } from './survey.ts';

interface NamedTest {
  /** Such as `gold.revenue`. */
  model: string;
  name: string;
  test: ModelTest;
}

export interface TestResult extends Omit<NamedTest, 'test'> {
  outcome: Outcome;
  milliseconds: number;
}

/** Runs the tests of a project's models, or those that `select` names, without applying the project. */
export async function runTests(
  database: Database,
  local: LocalProject,
  select: string[] | undefined,
  onResult: (result: TestResult) => void,
): Promise<void> {
  const all = Object.entries(local.project.models ?? {}).flatMap(([model, { tests = {} }]) =>
    Object.entries(tests).map(([name, test]) => ({ model: `gold.${model}`, name, test })),
  );
  const tests = select ? selected(all, select) : all;
  const definitions = await readDefinitions(database.catalog);
  await overlayProject(definitions, local, { needsConnections: false });
  const graph = buildGraph(withEphemeralAsViews(definitions), await readStreams(database.catalog));
  const faults = faultsBesidesGiven(graph, all);
  if (faults.length > 0) throw faultError('invalid_definition', faults);

  await database.locked([`test:${randomUUID()}`], async (session) => {
    await sweepWorkspaces(session);
    const trial = { session, database, definitions, graph };
    const givenFor = (table: string): Row[] => all.flatMap(({ test }) => test.given?.[table] ?? []);
    const suite = { ...trial, survey: await Survey.of(trial), givenFor };
    for (const { model, name, test } of tests) {
      const start = performance.now();
      const outcome = await runTest(suite, model, test);
      onResult({ model, name, outcome, milliseconds: performance.now() - start });
    }
  });
}

function selected(tests: NamedTest[], select: string[]): NamedTest[] {
  const namesOf = ({ model, name }: NamedTest): string[] =>
    [model.slice('gold.'.length), model].flatMap((own) => [own, `${own}.${name}`]);
  const known = [...new Set(tests.flatMap(namesOf))];
  const faults = select
    .filter((name) => !known.includes(name))
    .map((name) => ({ path: 'select', message: `No test is selected by "${name}". ${suggestion(name, known)}` }));
  if (faults.length > 0) throw faultError('invalid_request', faults);
  return tests.filter((test) => namesOf(test).some((name) => select.includes(name)));
}

/** A table that a test gives may be another project's, which an empty database does not know. */
function faultsBesidesGiven({ faults, nodes }: Graph, tests: NamedTest[]): Fault[] {
  const foreign = tests
    .flatMap(({ test }) => Object.keys(test.given ?? {}))
    .filter((id) => ![...nodes.keys()].some((known) => isMisspelling(id, known)));
  return faults.filter(({ message }) => !foreign.some((id) => message.startsWith(`Unknown table "${id}"`)));
}
