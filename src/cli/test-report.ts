import { count } from '../platform/wording.ts';
import type { Difference } from '../projects/testing/compare.ts';
import type { TestResult } from '../projects/testing/suite.ts';
import { alignColumns, printable } from './terminal.ts';

const MOST_ROWS = 20;

/** A test's result in words, for the terminal and for JUnit. */
export interface TestReport extends Omit<TestResult, 'outcome'> {
  /** A `failure` yielded other rows than expected, and an `error` yielded none to compare. */
  problem?: { kind: 'failure' | 'error'; message: string; lines: string[] };
}

export function reportOf({ outcome, ...test }: TestResult): TestReport {
  if ('error' in outcome) return { ...test, problem: { kind: 'error', message: printable(outcome.error), lines: [] } };
  const { columns, missing, unexpected, matching } = outcome.difference;
  if (missing.length + unexpected.length === 0) return test;
  const message = `${count(missing.length, 'row')} missing (-), ${unexpected.length} not expected (+), ${matching} as expected.`;
  return {
    ...test,
    problem: { kind: 'failure', message, lines: columns.length > 0 ? tableOf(outcome.difference) : [] },
  };
}

function tableOf({ columns, missing, unexpected }: Difference): string[] {
  const marked = (mark: string, rows: Difference['missing']): string[][] =>
    rows.slice(0, MOST_ROWS).map((cells) => [mark, ...cells.map(shown)]);
  const rows = [...marked('-', missing), ...marked('+', unexpected)];
  const rest = missing.length + unexpected.length - rows.length;
  const header = ['', ...columns.map((name) => printable(name))];
  return [...alignColumns([header, ...rows], () => false), ...(rest > 0 ? [`and ${rest} more`] : [])];
}

/** Text is quoted where it could be taken for another value. */
function shown(cell: string | null): string {
  if (cell === null) return 'NULL';
  return printable(/^(NULL)?$|^\s|\s$/.test(cell) ? `"${cell}"` : cell);
}
