import { FileFault, LIMITS } from '../limits.ts';
import type { ReadSettings } from '../settings.ts';
import { Scanner } from './scanner.ts';

export const SAMPLE_BYTES = 256 * 1024;
const SAMPLE_RECORDS = 200;
const DELIMITERS = [',', ';', '\t', '|'];

export interface Layout {
  delimiter: string;
  headers: string[];
  /** The byte and the line at which the rows start. */
  start: number;
  line: number;
}

interface SampleRecord {
  /** Missing if its quotes are broken. */
  cells: string[] | undefined;
  next: number;
  nextLine: number;
}

/** Finds the delimiter and the header in the start of a file. An empty file has none. */
export function detectLayout(sample: Buffer, isWhole: boolean, settings: ReadSettings): Layout | undefined {
  const readings = (settings.delimiter ? [settings.delimiter] : DELIMITERS).map((delimiter) => {
    const records = recordsIn(sample, isWhole, delimiter);
    return { delimiter, records, score: scoreOf(records) };
  });
  const { delimiter, records } = readings.reduce((best, other) => (other.score > best.score ? other : best));
  const [header] = records;
  if (!header) {
    if (isWhole) return undefined;
    throw new FileFault(`No header line ends within its first ${SAMPLE_BYTES / 1024} kB.`);
  }
  if (!header.cells) throw new FileFault('Its header has a quote that is not closed properly.');
  if (header.cells.length > LIMITS.columns)
    throw new FileFault(`It has more than ${LIMITS.columns} columns, which is the limit.`);
  if (header.cells.some((cell) => cell.includes('\0'))) {
    throw new FileFault(
      "Its header holds NUL bytes. If it is UTF-16, set the source's `encoding` to utf-16le or utf-16be.",
    );
  }
  return { delimiter, headers: header.cells.map((cell) => cell.trim()), start: header.next, line: header.nextLine };
}

/** The right delimiter splits the header, and splits most rows into as many cells. */
function scoreOf(records: SampleRecord[]): number {
  const width = records[0]?.cells?.length ?? 0;
  if (width < 2) return width - 1;
  const agreeing = records.filter(({ cells }) => cells?.length === width).length;
  return agreeing / records.length + width / 1e6;
}

function recordsIn(sample: Buffer, isWhole: boolean, delimiter: string): SampleRecord[] {
  const scanner = new Scanner(delimiter, LIMITS.columns + 1);
  const records: SampleRecord[] = [];
  for (let at = 0, line = 1; at < sample.length && records.length < SAMPLE_RECORDS; at = scanner.next) {
    const scan = scanner.scan(sample, at, isWhole);
    if (scan !== 'record' && !scanner.skipLine(sample, at, isWhole)) break;
    line += 1 + scanner.breaks;
    if (scan === 'record' && scanner.isEmptyFrom(0)) continue;
    records.push({ cells: scan === 'record' ? scanner.texts(sample) : undefined, next: scanner.next, nextLine: line });
  }
  return records;
}
