import type { NewFindings } from '../catalog/events.ts';
import { without } from '../platform/collections.ts';
import { sqlName } from '../sql/naming.ts';
import { droppedIn, isBeforeDrop, type Moment, type Withheld } from './withheld.ts';

export const WITHHELD = 'This may quote a dropped column, so it is not shown.';
const BLANK = '"…"';
/** Text in double quotes, unless it is a name. */
const QUOTED_CELL = /(?<!column |mean |stream |table )"(?:[^"\\]|\\.)*"|("(?:[^"\\]|\\.)*")/g;
/** Postgres does not escape the quotes inside a value that it quotes. */
const FIRST_TO_LAST_QUOTE = /"[^]*"/;
/** Matches a message about a raw line of a file, which may hold any column. */
const WHOLE_LINE = /\bLines? \d/;
/** Matches the error of a request that was made from a parent's values. Its address and reply may repeat them. */
const ABOUT_PARENT = /(In the stream \w+: )(.*) The parent was (\{.*)/;
const TABLE_NAME = /\b(silver|gold|tables|models)\.(\w+)/g;
const LAYER_OF_SECTION: Record<string, string> = { tables: 'silver', models: 'gold' };

interface Alert {
  raised_at: Moment;
  data: object;
}

/** The parts of an event that can quote cells. */
interface QuotingFields {
  table?: string;
  error?: { message: string };
  findings?: NewFindings[];
  row?: object | null;
}

/** Blanks what a message quotes of a dropped column. */
export function maskText(text: string, moment: Moment, withheld: Withheld): string {
  const isOld = isBeforeDrop(withheld, moment);
  const lines = text.split('\n').map((line) => maskParent(line, (field) => isOld || mayBeDropped(withheld, field)));
  if (isOld) return lines.join('\n').replace(FIRST_TO_LAST_QUOTE, BLANK);
  const maskLine = (line: string): string => {
    const names = [...line.matchAll(TABLE_NAME)].flatMap(([, place = '', name]) => {
      const table = `${LAYER_OF_SECTION[place] ?? place}.${name}`;
      return [...droppedIn(withheld, table, moment), ...(withheld.byTable.get(table)?.computed ?? [])];
    });
    if (!WHOLE_LINE.test(line) && !line.split(/\W+/).some((word) => names.includes(word))) return line;
    return line.replace(QUOTED_CELL, (_quoted, name: string | undefined) => name ?? BLANK);
  };
  return lines.map(maskLine).join('\n');
}

/** Keeps only the stream and the status, if the request was made from a field that `isDropped`. */
function maskParent(line: string, isDropped: (field: string) => boolean): string {
  return line.replace(ABOUT_PARENT, (whole, stream: string, failure: string, values: string) => {
    if (![...values.matchAll(/"(parent\.(?:[^"\\]|\\.)*)":/g)].some(([, field]) => isDropped(field!))) return whole;
    const status = / answered \d{3}\b/.exec(failure)?.[0];
    return `${stream}The request for a parent ${status ? `was${status}` : 'failed'}. ${WITHHELD}`;
  });
}

/** Whether any table drops a field such as `parent.owner.email`, a part of it, or what it is a part of. */
function mayBeDropped({ byTable }: Withheld, field: string): boolean {
  const own = [field, field.replace(/^(parent\.)+/, '')].map((label) => `${sqlName(label)}_`);
  const dropped = [...byTable.values()].flatMap(({ fields }) => [...fields].map((name) => `${name}_`));
  return own.some((name) => dropped.some((other) => name.startsWith(other) || other.startsWith(name)));
}

export function maskAlert<Some extends Alert>(alert: Some, withheld: Withheld): Some {
  const { raised_at } = alert;
  const { table = '', error, findings, row }: QuotingFields = alert.data;
  const maskFinding = (finding: NewFindings): NewFindings =>
    finding.message && quotesDropped(withheld, table, raised_at, finding.rule, finding.column)
      ? { ...finding, message: WITHHELD }
      : finding;
  const data = {
    ...alert.data,
    ...(error && { error: { ...error, message: maskText(error.message, raised_at, withheld) } }),
    ...(findings && { findings: findings.map(maskFinding) }),
    ...(row && { row: isBeforeDrop(withheld, raised_at) ? null : without(row, droppedIn(withheld, table, raised_at)) }),
  };
  return { ...alert, data };
}

/** Whether the value in a finding of `rule` about `column` is a dropped one. */
export function quotesDropped(
  withheld: Withheld,
  table: string,
  moment: Moment,
  rule: string,
  column: string | null,
): boolean {
  if (column === null) return false;
  const isComputed = withheld.byTable.get(table)?.computed.has(column) === true;
  return droppedIn(withheld, table, moment).has(column) || (isComputed && /_(cast|lost_digits)$/.test(rule));
}
