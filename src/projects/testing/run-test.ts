import type { Graph } from '../../definitions/graph.ts';
import type { ModelTest, Row } from '../../definitions/model-test.ts';
import type { ModelNode } from '../../definitions/nodes.ts';
import { codeOf, CupelError } from '../../platform/errors.ts';
import { someOf, suggestion } from '../../platform/wording.ts';
import { asCupelError } from '../../postgres/errors.ts';
import { compareRows, type Difference } from './compare.ts';
import { namesIn, refuseMisspellings, withGiven } from './given-values.ts';
import type { Trial } from './known.ts';
import { StandIns, tablesReadBy } from './stand-ins.ts';
import type { Survey } from './survey.ts';

/** An unknown column, or a function or operator that does not take the types. */
const MAY_LACK_A_COLUMN = ['42703', '42883', '42804'];

/** What the tests of a project share. */
export interface Suite extends Trial {
  survey: Survey;
  /** The rows that all tests give for a table. */
  givenFor(table: string): Row[];
}

/** How a test ended: with the model's rows compared, or with the reason why it could not be run. */
export type Outcome = { difference: Difference } | { error: string };

/** The node whose SQL yields the rows of `id`. Missing if those rows are given, or no SQL in Postgres yields them. */
function nodeToRun(graph: Graph, id: string, given: ReadonlySet<string>): ModelNode | undefined {
  const node = graph.nodes.get(id);
  return node?.layer === 'gold' && !node.engine && !node.historyOf && !given.has(id) ? node : undefined;
}

/** Runs one test of the model `id`. The session must hold a lock, or a run takes its workspace for an abandoned one. */
export async function runTest(suite: Suite, id: string, test: ModelTest): Promise<Outcome> {
  const { session, graph, survey } = suite;
  const given = new Map(Object.entries(test.given ?? {}));
  const standIns = new StandIns(session);
  const partlyKnown: string[] = [];
  try {
    const { models, tables } = upstreamOf(graph, id, new Set(given.keys()));
    const read = models.flatMap(({ query }) => query.columns.map(({ parts }) => parts.at(-1)!));
    for (const table of tables) {
      const rows = given.get(table) ?? [];
      const surveyed = await survey.columnsOf(table);
      const used = [...read, ...namesIn(test.expect), ...surveyed.columns.map(({ name }) => name)];
      if (!surveyed.isComplete) refuseMisspellings(table, rows, used);
      const known = withGiven(surveyed, rows, suite.givenFor(table));
      if (!known.isComplete || known.columns.some(({ type }) => !type)) partlyKnown.push(table);
      await standIns.add(table, graph.nodes.get(table), known, rows);
    }
    let result = '';
    for (const model of models) result = await standIns.run(model);
    return { difference: await compareRows(session, id, result, test.expect) };
  } catch (thrown) {
    const { code, message, cause } = asCupelError(thrown);
    if (code !== 'sql_error' && code !== 'invalid_definition') throw thrown;
    const advice =
      MAY_LACK_A_COLUMN.includes(codeOf(cause) ?? '') && partlyKnown.length > 0
        ? ` The columns of ${someOf(partlyKnown)} are only partly known. Give a value for each that the SQL reads, or declare its type.`
        : '';
    return { error: standIns.withRealNames(message) + advice };
  } finally {
    await standIns.drop();
  }
}

/** The models to run, each after its inputs and `id` last, and the tables from which they start. */
function upstreamOf(graph: Graph, id: string, given: Set<string>): { models: ModelNode[]; tables: Set<string> } {
  const refusal = (message: string): CupelError => new CupelError('invalid_definition', message);
  if (given.has(id)) throw refusal(`given: ${id} is the model under test. Give the tables that it reads.`);
  const models = new Map<string, ModelNode>();
  const tables = new Set<string>();
  const visit = (name: string): void => {
    if (models.has(name)) return;
    const node = nodeToRun(graph, name, given);
    if (!node) return void tables.add(name);
    tablesReadBy(node).forEach(visit);
    models.set(name, node);
  };
  visit(id);
  if (!models.has(id)) throw refusal(`${id} is built on an engine. Tests run only in Postgres.`);
  const unread = [...given].find((name) => !tables.has(name));
  if (unread === undefined) return { models: [...models.values()], tables };
  const read = [...tables, ...models.keys()].filter((name) => name !== id);
  throw refusal(
    graph.nodes.has(unread)
      ? `given: This test does not read ${unread}. It reads ${someOf(read) || 'no table'}.`
      : `given: Unknown table "${unread}". ${suggestion(unread, read)}`,
  );
}
