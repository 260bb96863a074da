import { sum } from '../../../platform/collections.ts';
import type { RowEncoder } from '../../../warehouse/bronze/row-encoder.ts';
import { FileFault } from '../faults.ts';
import type { ReadSettings } from '../settings.ts';
import { isBlank, isUnit, isValue, isWord, shapeOf } from './cells.ts';

/** A row from the start of a file or sheet that is not empty. */
export interface SampleRow {
  line: number;
  cells: string[];
}

export interface Heading {
  /** Missing if the table has no header. */
  header: SampleRow | undefined;
  labels: string[];
  /** The rows that are neither header nor data. */
  skipped: SampleRow[];
  data: SampleRow[];
  /** Whether it stands as words above a column of numbers or dates, which is the best sign of a header. */
  contrasts: boolean;
}

export const SAMPLE_ROWS = 200;
const MOST_TITLE_ROWS = 30;

/** Finds the header of a table that may have titles above it and units below it. */
export function findHeading(rows: SampleRow[], { header_row, data_row }: ReadSettings): Heading {
  const at = header_row === undefined ? headerIndex(rows) : rows.findIndex(({ line }) => line === header_row);
  if (at < 0 && header_row !== 0)
    throw new FileFault(`\`header_row\` is ${header_row}, but no row starts on that line.`);
  const header = rows[at];
  const below = rows.slice(at + 1);
  const data = data_row
    ? below.filter(({ line }) => line >= data_row)
    : below.slice(header && isUnitsRow(below) ? 1 : 0);
  // A cell that is merged over both rows of a header has its text in the upper one.
  const groups =
    header && rows[at - 1]?.line === header.line - 1 && filled(rows[at - 1]!) > 1 ? rows[at - 1]!.cells : [];
  const labels = header?.cells.map((cell, index) => cell.trim() || (groups[index] ?? '').trim());
  return {
    header,
    labels: labels ?? Array.from({ length: usualWidth(data) }, (_cell, index) => `column_${index + 1}`),
    skipped: [...rows.slice(0, Math.max(at, 0)), ...below.slice(0, below.length - data.length)],
    data,
    contrasts: header !== undefined && contrasts(header, data),
  };
}

/** Names the encoder's columns and records where the table starts. A first row that is data is not taken for a header. */
export function adoptHeading(heading: Heading, settings: ReadSettings, encoder: RowEncoder): void {
  const { header, labels, skipped, data } = heading;
  if (header && settings.header_row === undefined && looksLikeData(header, data)) {
    throw new FileFault(
      `Line ${header.line} looks like data, not like a header: ${quote(header)}. ` +
        `Set \`header_row\` to 0 if there is no header, or to the line that it is on.`,
    );
  }
  if (header && settings.header_row === undefined && mayBeTitle(header, data)) {
    throw new FileFault(
      `Line ${header.line} may be a title or the header: ${quote(header)}. ` +
        `Set \`header_row\` to ${data[0]!.line} if it is a title, or else to ${header.line}.`,
    );
  }
  encoder.fields = labels.map((label) => ({ label }));
  encoder.detected.header_row = header?.line ?? 0;
  if (data[0] && skipped.some(({ line }) => line > (header?.line ?? 0))) encoder.detected.data_row = data[0].line;
  for (const row of skipped) {
    const isAbove = header !== undefined && row.line < header.line;
    const setting = isAbove ? 'header_row' : 'data_row';
    if (settings[setting] !== undefined) continue;
    encoder.notes.push(
      `Line ${row.line} is taken for ${isAbove ? 'a title' : 'units'} (see \`${setting}\`): ${quote(row)}.`,
    );
  }
}

/** The number of cells that most rows have. */
export function usualWidth(rows: SampleRow[]): number {
  const counts = new Map<number, number>();
  for (const { cells } of rows) counts.set(cells.length, (counts.get(cells.length) ?? 0) + 1);
  return [...counts].reduce((best, other) => (other[1] > best[1] ? other : best), [0, 0])[0];
}

function headerIndex(rows: SampleRow[]): number {
  // A header is fuller than every row above it, or is the lower half of one.
  const candidates = [0];
  for (const [index, row] of rows.slice(0, MOST_TITLE_ROWS).entries()) {
    const last = rows[candidates.at(-1)!]!;
    if (index > 0 && (filled(row) > filled(last) || isComment(last) || interlocks(last, row))) candidates.push(index);
  }

  const worded = candidates.findLast((index) => {
    const row = rows[index];
    const above = rows[index - 1];
    if (!row) return false;
    // Right below a row that is nearly as full, it is rather data that has words for numbers.
    const isClose = above?.line === row.line - 1 && filled(above) > 2 && filled(above) >= filled(row) - 1;
    if (isClose && !isComment(above) && !interlocks(above, row)) return false;
    return (
      !isComment(row) &&
      row.cells.every((cell) => isBlank(cell) || isWord(cell)) &&
      contrasts(row, rows.slice(index + 1))
    );
  });
  if (worded !== undefined || rows.length === 0) return worded ?? 0;

  // With only text below, or years in the header, the rows above must show by their own shape that they are titles.
  const width = Math.max(...rows.map(filled));
  const full = candidates.find(
    (index) => filled(rows[index]!) > width / 2 && filled(rows[index]!) > 1 && !isComment(rows[index]!),
  );
  if (!full) return 0;
  const above = rows.slice(0, full);
  const isApart = rows[full]!.line > above.at(-1)!.line + 1;
  const areTitles = above.every((row) => isComment(row) || (filled(row) === 1 && width > 2));
  return (isApart || areTitles) && !looksLikeData(rows[full]!, rows.slice(full + 1), true) ? full : 0;
}

function filled({ cells }: SampleRow): number {
  return sum(cells.map((cell) => (isBlank(cell) ? 0 : 1)));
}

/** Merged cells leave gaps in both rows of a header, and each row fills the other's. */
function interlocks(upper: SampleRow, lower: SampleRow): boolean {
  const fills = (row: SampleRow, other: SampleRow): boolean =>
    row.cells.some((cell, index) => !isBlank(cell) && isBlank(other.cells[index]));
  return lower.line === upper.line + 1 && filled(lower) > 1 && fills(upper, lower) && fills(lower, upper);
}

function isComment({ cells: [first = ''] }: SampleRow): boolean {
  return /^(# +\S+:|\/\/|```)/.test(first);
}

/** The columns in which most cells are numbers or dates. */
function valueColumns(width: number, rows: SampleRow[]): number[] {
  return Array.from({ length: width }, (_cell, index) => index).filter((index) => {
    const cells = rows.slice(0, 30).flatMap((row) => (isBlank(row.cells[index]) ? [] : [row.cells[index]!]));
    return cells.filter(isValue).length > cells.length * 0.6;
  });
}

function contrasts({ cells }: SampleRow, below: SampleRow[]): boolean {
  return valueColumns(cells.length, below).some((index) => isWord(cells[index]!));
}

function looksLikeData({ cells }: SampleRow, below: SampleRow[], evenAlone = false): boolean {
  const columns = valueColumns(cells.length, below.length === 0 && evenAlone ? [{ line: 0, cells }] : below).filter(
    (index) => !isBlank(cells[index]),
  );
  const numbers = columns.map((index) => Number(cells[index]));
  // Years and months head the columns of a cross table.
  const areYears = columns.every(
    (index) => isYear(cells[index]) && (below.length === 0 || !isMostly(below, (row) => isYear(row.cells[index]))),
  );
  const isSeries = numbers.length > 3 && numbers.every((number, index) => number === numbers[0]! + index);
  const isLikeBelow = (index: number): boolean =>
    isValue(cells[index]!) &&
    (below.length === 0 || below.some((row) => shapeOf(row.cells[index]) === shapeOf(cells[index])));
  return !areYears && !isSeries && columns.every(isLikeBelow);
}

function isYear(cell: string | undefined): boolean {
  return /^(19\d\d|20\d\d|2100)(\.0+)?$/.test(cell?.trim() ?? '');
}

function isMostly(rows: SampleRow[], holds: (row: SampleRow) => boolean): boolean {
  const some = rows.slice(0, 30);
  return some.filter(holds).length > some.length * 0.6;
}

/** Above two columns of text, a title looks just like a header that leaves its second column unnamed. */
function mayBeTitle(header: SampleRow, [next]: SampleRow[]): boolean {
  const isLone = filled(header) === 1 && !isBlank(header.cells[0]);
  return isLone && next !== undefined && filled(next) === 2 && next.cells.filter(isWord).length === 2;
}

function isUnitsRow([row, ...below]: SampleRow[]): boolean {
  if (!row) return false;
  const columns = valueColumns(row.cells.length, below);
  const isNothing = (cell: string): boolean => isBlank(cell) || cell.trim() === '-';
  const isUnitOfValues = (cell: string, index: number): boolean => isUnit(cell) && columns.includes(index);
  return (
    row.cells.some(isUnitOfValues) && row.cells.every((cell, index) => isNothing(cell) || isUnitOfValues(cell, index))
  );
}

function quote({ cells }: SampleRow): string {
  const text = cells.filter((cell) => !isBlank(cell)).join(', ');
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60).replace(/\p{Surrogate}/u, '')}…` : text);
}
