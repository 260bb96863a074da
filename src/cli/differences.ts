import { someOf } from '../platform/wording.ts';
import type { Run, Step, StepPlan } from '../runs/schemas.ts';
import { printable } from './terminal.ts';

const MARKS = { insert: '+', update: '~', delete: '-' };
const LINE_WIDTH = 140;

export const NO_DIFFERENCE = 'No table differs from production.';

export function changedSteps({ steps }: Run): (Step & { plan: StepPlan })[] {
  return steps.filter((step): step is Step & { plan: StepPlan } => step.plan !== null);
}

export function sampleLines({ samples, key }: StepPlan, indent = ''): string[] {
  return samples.map((sample) =>
    printable(`${indent}${MARKS[sample.change]} ${describe(sample, key)}`).slice(0, LINE_WIDTH),
  );
}

/** What a dry run or an environment's run found different from production, a paragraph for each table. */
export function differencesOf(run: Run): string[] {
  const planned = changedSteps(run);
  if (planned.length === 0) return [NO_DIFFERENCE];
  return planned.flatMap(({ node, rows, plan }, index) => {
    const amounts = Object.entries({ added: rows.inserted, changed: rows.updated, removed: rows.deleted });
    const counts = amounts.flatMap(([word, amount]) => (amount ? [`${amount.toLocaleString('en-US')} ${word}`] : []));
    const summary = [...counts, ...plan.shape].join(', ');
    return [
      ...(index > 0 ? [''] : []),
      `${node}: ${summary || 'a view over changed rows'}`,
      ...sampleLines(plan, '  '),
      ...(plan.downstream.length > 0 ? [`  downstream: ${someOf(plan.downstream)}`] : []),
    ];
  });
}

function describe({ before, after }: StepPlan['samples'][number], key: string[]): string {
  const row = (after ?? before)!;
  const show = (cell: string | null | undefined): string => cell ?? 'NULL';
  const cells = (columns: string[]): string => columns.map((column) => `${column}=${show(row[column])}`).join(' ');
  if (!before || !after)
    return cells([...key, ...Object.keys(row).filter((column) => !key.includes(column) && row[column] !== '{}')]);
  const changed = Object.keys(after).filter((column) => (before[column] ?? null) !== after[column]);
  return `${cells(key)}: ${changed.map((column) => `${column} ${show(before[column])} → ${show(after[column])}`).join(', ')}`;
}
