import { LIMITS, requireColumnsWithinLimit, rowTooLong } from '../limits.ts';
import type { SampleRow } from '../table/header.ts';
import { readSpellings } from './numbers.ts';
import { readSharedStrings, type Sheet, type Workbook } from './workbook.ts';
import { type Attributes, unescaped, walkXml } from './xml.ts';

export interface SheetRow extends SampleRow {
  /** The columns in which it has a fraction that is stored as a number. */
  fractions: number[];
}

const LAST_COLUMN = 16_383;

/** A sheet's rows as text, some at a time. Empty ones are left out, and each ends with its last value. */
export async function* sheetRows(workbook: Workbook, sheet: Sheet): AsyncGenerator<SheetRow[]> {
  const sharedString = await readSharedStrings(workbook);
  const spellings = await readSpellings(workbook);
  let rows: SheetRow[] = [];
  let row: SheetRow = { line: 0, cells: [], fractions: [] };
  let size = 0;
  let column = -1;
  let cell: Attributes = {};
  let value = '';
  let formula: string | undefined;
  let inside = '';
  let isPhonetic = false;

  const cellText = (): string => {
    // A workbook that no spreadsheet has opened yet has formulas without results.
    if (value === '') return formula === undefined || cell.t === 'str' ? '' : `=${formula}`;
    if (cell.t === 's') return sharedString(Number(value));
    if (cell.t === 'b') return String(value === '1' || value === 'true');
    if (cell.t !== undefined && cell.t !== 'n') return unescaped(value);
    const number = Number(value);
    if (!Number.isFinite(number)) return value;
    const spell = spellings[Number(cell.s ?? 0)];
    if (spell) return spell(number);
    if (!Number.isInteger(number)) row.fractions.push(column);
    // 19.99 is stored as 19.989999999999998, and this is the shortest text for the same binary number.
    return /^-?\d+$/.test(value) ? value : String(number);
  };

  const chunks = walkXml(sheet.entry, {
    open(name, attributes) {
      inside = name;
      if (name === 'c') {
        cell = attributes;
        column = attributes.r ? columnOf(attributes.r) : column + 1;
        if (column < 0 || column > LAST_COLUMN) throw new Error(`row ${row.line} has a cell outside the sheet`);
        value = '';
        formula = undefined;
      } else if (name === 'row') {
        row = { line: attributes.r ? Number(attributes.r) : row.line + 1, cells: [], fractions: [] };
        if (!(row.line > 0 && row.line < 2 ** 31)) throw new Error('a row is outside the sheet');
        column = -1;
        size = 0;
      } else if (name === 'f') formula = '';
      else if (name === 'rPh') isPhonetic = true;
    },
    text(text) {
      if (inside === 'v' || (inside === 't' && !isPhonetic)) value += text;
      else if (inside === 'f') formula += text;
      if (value.length > LIMITS.rowBytes) throw rowTooLong(row.line);
    },
    close(name) {
      inside = '';
      if (name === 'c') {
        const text = cellText();
        if (text === '') return;
        if ((size += text.length) > LIMITS.rowBytes) throw rowTooLong(row.line);
        requireColumnsWithinLimit(column + 1);
        while (row.cells.length < column) row.cells.push('');
        row.cells[column] = text;
      } else if (name === 'row' && row.cells.some((text) => text.trim() !== '')) rows.push(row);
      else if (name === 'rPh') isPhonetic = false;
    },
  });
  for await (const _chunk of chunks) {
    yield rows;
    rows = [];
  }
}

/** The index of the column in a reference such as AB12. */
function columnOf(reference: string): number {
  let column = 0;
  for (let at = 0; reference.charCodeAt(at) >= 65; at++) column = column * 26 + (reference.charCodeAt(at) & 31);
  return column - 1;
}
