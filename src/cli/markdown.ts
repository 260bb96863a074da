// A preview's summary for a pull request. Users' text is always set as code, so that it cannot be markup or a mention.
import { count } from '../platform/wording.ts';
import type { RunFindings } from '../runs/history/findings.ts';
import type { Run } from '../runs/schemas.ts';
import { changedSteps, NO_DIFFERENCE, sampleLines } from './differences.ts';
import { countedChecks, notesOf, outcomeOf } from './summary.ts';
import { printable } from './terminal.ts';

/** GitHub takes 65,536 characters in a comment. */
const LONGEST_SUMMARY = 60_000;
const LONGEST_BLOCK = 10_000;
const MOST_ROWS = 200;
const CHECK_RESULTS = { failed: '**failed**', flagged: 'flagged', overridden: 'forced' };

export function markdownOf(run: Run, findings: RunFindings): string {
  const changed = changedSteps(run);
  const checks = [...findings.checks.filter(({ status }) => status === 'failed'), ...countedChecks(findings)];
  const stopped = run.steps.filter(({ status }) => status === 'failed' || status === 'blocked');
  const blocks = [
    `### Run ${run.status} ${outcomeOf(run)}`,
    stopped.map(({ node, status }) => `- ${code(node)} ${status === 'blocked' ? 'is blocked' : status}.`).join('\n'),
    table(
      ['Table', 'Check', 'Result', 'Rows'],
      checks.map(({ table_name, name, status, failing_rows }) => [
        code(table_name),
        code(name),
        CHECK_RESULTS[status],
        amount(failing_rows),
      ]),
    ),
    table(
      ['Table', 'Added', 'Changed', 'Removed'],
      changed.map(({ node, rows }) => [code(node), ...[rows.inserted, rows.updated, rows.deleted].map(amount)]),
    ),
    changed.length === 0 && run.status === 'succeeded' ? NO_DIFFERENCE : '',
    fenced(notesOf(run, findings).flat()),
    ...changed.map(({ node, plan }) => {
      const downstream = plan.downstream.length > 0 ? [`Downstream: ${plan.downstream.map(code).join(', ')}`] : [];
      const facts = [...plan.shape.map(code), ...downstream].map((fact) => `- ${fact}`).join('\n');
      const details = [facts, fenced(sampleLines(plan))].filter(Boolean);
      return details.length > 0 ? [`#### ${code(node)}`, ...details].join('\n\n') : '';
    }),
  ];
  return withinLimit(blocks.filter(Boolean));
}

/** Leaves out whole blocks, since a cut inside one could leave its text outside the code marks. */
function withinLimit(blocks: string[]): string {
  let length = 0;
  const kept = blocks.filter((block) => (length += block.length + 2) <= LONGEST_SUMMARY);
  const rest = blocks.length - kept.length;
  return [...kept, ...(rest > 0 ? [`There is no room for ${count(rest, 'more section')}.`] : [])].join('\n\n');
}

function table(header: string[], rows: string[][]): string {
  if (rows.length === 0) return '';
  const lines = [header, header.map(() => '---'), ...rows.slice(0, MOST_ROWS)].map(
    (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`,
  );
  return lines.join('\n') + (rows.length > MOST_ROWS ? `\n\nAnd ${rows.length - MOST_ROWS} more.` : '');
}

function amount(rows: number | null | undefined): string {
  return rows ? rows.toLocaleString('en-US') : '';
}

function code(text: string): string {
  const marks = marksAround(text, 1);
  const space = marks.length > 1 ? ' ' : '';
  return `${marks}${space}${printable(text)}${space}${marks}`;
}

function fenced(lines: string[]): string {
  const whole = lines.join('\n');
  const text = whole.length > LONGEST_BLOCK ? `${whole.slice(0, LONGEST_BLOCK)}…` : whole;
  const marks = marksAround(text, 3);
  return text && `${marks}text\n${text}\n${marks}`;
}

/** More backticks than the text has in a row. */
function marksAround(text: string, fewest: number): string {
  return '`'.repeat(Math.max(fewest, ...(text.match(/`+/g) ?? []).map(({ length }) => length + 1)));
}
