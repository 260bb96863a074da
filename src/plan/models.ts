// Decides whether a model can follow the changes of its inputs. How it does so is up to build/incremental.
import type { Group } from '../definitions/graph.ts';
import { type GraphNode, isView, type ModelNode, neighboursOf } from '../definitions/nodes.ts';
import { FLAGS } from '../definitions/service-columns.ts';
import { percent } from '../platform/wording.ts';
import { namesIn } from '../sql/analyze.ts';
import type { SelectStmt } from '../sql/parser.ts';
import { nodesIn } from '../sql/tree.ts';
import { whyAlwaysBuilt } from './always-built.ts';
import { isInStep } from './fingerprint.ts';
import type { Publication } from './published.ts';
import type { State } from './state.ts';
import type { BuildStep, IncrementalStep, PlannedStep } from './step.ts';

/** Past this share of an input's rows, a full build is cheaper, unless the input is small. */
const LARGEST_SHARE = 0.05;
const SMALL = 10_000;
/** For so many runs after a change reached too many rows, changes like it are not tried again. */
const RUNS_TO_WAIT = 20;

/** The views that a node reads, directly or through other views. */
function viewsReadBy(node: GraphNode, nodes: GraphNode[]): GraphNode[] {
  const views = new Set(nodes.filter((other) => node.inputs.includes(other.id) && isView(other)));
  for (const view of views)
    for (const other of nodes) if (view.inputs.includes(other.id) && isView(other)) views.add(other);
  return [...views];
}

/** The ids of a node's inputs, and of the inputs of the views among them. An engine gets a view's rows as a table. */
export function tablesReadBy(node: GraphNode, nodes: GraphNode[]): string[] {
  return [node, ...(node.engine ? [] : viewsReadBy(node, nodes))].flatMap(({ inputs }) => inputs);
}

export function isTableModel(node: GraphNode): node is ModelNode {
  return node.layer === 'gold' && !node.historyOf && !isView(node);
}

export function isReadByModel({ id }: GraphNode, nodes: GraphNode[]): boolean {
  return nodes.some((node) => isTableModel(node) && tablesReadBy(node, nodes).includes(id));
}

/** Why a model that is published from its present definition must be built in full. */
export function whyModelIsFull(node: ModelNode, group: Group, state: State): string | undefined {
  const { publications } = state;
  const view = viewsReadBy(node, group.nodes).find((one) => !isInStep(one, publications));
  if (view) return `The view ${view.id} may give other rows from the same tables.`;
  const construct = whyAlwaysFull(node, group, state);
  if (construct) return construct;
  if (!publications.get(node.id)!.counts) return 'It must be built in full once before it can follow changes.';
  return undefined;
}

/** What in the text of a model, or of a view that it reads, keeps it from ever following changes. */
export function whyAlwaysFull(node: ModelNode, { nodes }: Group, state: State): string | undefined {
  if (node.engine) return 'A model on an engine is computed whole, and only its differences are written.';
  const remote = nodes.find(({ id, engine }) => engine && node.inputs.includes(id));
  if (remote) return `It reads ${remote.id}, which is on an engine.`;
  const views = viewsReadBy(node, nodes) as ModelNode[];
  const view = views.find((one) => whyAlwaysBuilt(one, state));
  if (view) return `The view ${view.id} may give other rows from the same tables.`;
  return whyAlwaysBuilt(node, state) ?? [node, ...views].map(constructIn).find(Boolean);
}

/** A model's step as `explain` shows it: with what would keep it from following changes, whatever this run does. */
export function explainStep(
  { method, reason }: PlannedStep,
  obstacle: string | undefined,
): Pick<PlannedStep, 'method' | 'reason'> {
  if (!obstacle || reason.includes(obstacle)) return { method, reason };
  return method === 'incremental'
    ? { method: 'full', reason: `${reason} ${obstacle}` }
    : { method, reason: `${reason} Any change will rebuild it in full. ${obstacle}` };
}

export function hasChecks({ rules, checks, spec }: ModelNode): boolean {
  return rules.length + checks.length > 0 || spec.conserves !== undefined;
}

export function isIdleView(view: ModelNode, { nodes }: Group, { publications, keepsCandidates }: State): boolean {
  const isRead = hasChecks(view) || nodes.some((node) => neighboursOf(node).includes(view.id));
  return !isRead && !keepsCandidates && viewsReadBy(view, nodes).every((other) => isInStep(other, publications));
}

/** Names what in a model's SQL no change can be followed through. */
function constructIn({ query }: ModelNode): string | undefined {
  if (query.stored.length > 0) return 'It reads a system column such as ctid.';
  const nodes = nodesIn(query.statement);
  const selects = nodes.filter((node) => 'limitOption' in node) as SelectStmt[];
  if (selects.some(({ withClause }) => withClause?.recursive)) return 'It has WITH RECURSIVE.';
  if (nodes.some((node) => 'GroupingSet' in node)) return 'It has ROLLUP, CUBE or GROUPING SETS.';
  const outputs = (query.statement.targetList ?? []).flatMap((node) => ('ResTarget' in node ? [node.ResTarget] : []));
  if (
    outputs.some(
      ({ name, val }) => (name ?? (val && 'ColumnRef' in val && namesIn(val.ColumnRef.fields!).at(-1))) === FLAGS,
    )
  )
    return `It selects ${FLAGS}.`;
  for (const { fromClause, groupClause, targetList, windowClause } of selects) {
    const read = nodesIn(fromClause).filter((node) => 'RangeVar' in node || 'RangeSubselect' in node);
    const isOverTables =
      !groupClause && read.length > 0 && read.every((node) => 'RangeVar' in node && node.RangeVar.schemaname);
    const calls = nodesIn(targetList, (node) => !('SubLink' in node)).flatMap((node) =>
      'FuncCall' in node ? [node.FuncCall] : [],
    );
    const global = calls.find(({ over }) => over && !over.partitionClause && !windowClause);
    if (isOverTables && global) return `\`${namesIn(global.funcname!).join('.')}()\` has no PARTITION BY.`;
  }
  return undefined;
}

/** How a table that the model reads has changed in this run. */
export interface InputChange {
  id: string;
  /** As it is published. */
  rows: number;
  /** Missing if it is new, or its columns change. */
  changed: number | undefined;
}

/** Whether the models that read a table of so many `rows` are built in full. */
export function isLargeChange(changed: number, rows: number): boolean {
  return changed > rows * LARGEST_SHARE && rows + changed > SMALL;
}

/** The second decision for a model, once its inputs are built. */
export function confirmModel(step: IncrementalStep, inputs: InputChange[], { counts }: Publication): BuildStep {
  const { node, outcome, fingerprint, reason } = step;
  const full = (why: string): BuildStep => ({ node, outcome, fingerprint, method: 'full', reason: `${reason} ${why}` });
  for (const { id, rows, changed } of inputs) {
    if (changed === undefined) return full(`The columns of ${id} change.`);
    if (isLargeChange(changed, rows))
      return full(
        `That is ${changed < rows ? percent(changed, rows) : 'all'} of the rows of ${id}, so a full build is cheaper.`,
      );
  }
  const { changed: earlier = {}, runs = RUNS_TO_WAIT } = counts?.tooLarge ?? {};
  const isLike = ([id, rows]: [string, number]): boolean =>
    inputs.some((input) => input.id === id && input.changed! >= rows / 2);
  return runs < RUNS_TO_WAIT && Object.entries(earlier).every(isLike)
    ? full('A change like this one reached too many of its rows before.')
    : step;
}
