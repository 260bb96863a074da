import { LosslessNumber, parse } from 'lossless-json';
import { messageOf } from '../../../platform/errors.ts';
import { count } from '../../../platform/wording.ts';
import type { Batch, RowEncoder } from '../../../warehouse/bronze/row-encoder.ts';
import { Flattener, isRecord, MAX_DEPTH, TOO_DEEP, UnfitRecord } from '../../records/flatten.ts';
import { type Entry, readRecords } from '../../records/read-records.ts';
import { type Bytes, peek } from '../bytes.ts';
import type { ReadSettings } from '../settings.ts';
import { DocumentSplitter, LineSplitter, type Piece } from './splitter.ts';

const HEAD_BYTES = 64 * 1024;
const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"?/g;
const STRING_OR_NOT_FINITE = new RegExp(`${STRING.source}|NaN|-?Infinity`, 'g');
const LIKE_THOUSANDS = /^-?[1-9]\d{0,2}\.\d{3}$/;

/** Reads a JSON document or JSON Lines. Which of them it is shows better in its text than in its name. */
export async function* readJson(
  text: Bytes,
  named: 'json' | 'jsonl',
  settings: ReadSettings,
  encoder: RowEncoder,
): AsyncGenerator<Batch> {
  const { head, bytes } = await peek(text, HEAD_BYTES);
  const path =
    settings.records
      ?.replace(/^\$\.?/, '')
      .split('.')
      .filter(Boolean) ?? [];
  const format = settings.format ?? (path.length > 0 ? 'json' : formatShownBy(head.toString(), named));
  const splitter = format === 'jsonl' ? new LineSplitter() : new DocumentSplitter(path);
  const native = new Set<string>();
  encoder.detected.format = format;
  encoder.clues.native = native;

  let total = 0;
  let line = 0;
  let first: Entry | undefined;
  const entriesOf = (pieces: Piece[]): Entry[] => {
    // A row is known by its load and line, so records that share a line are numbered on from it.
    const entries = pieces.map((piece) => entryOf((line = Math.max(piece.line, line + 1)), piece.text, native));
    total += entries.length;
    first ??= entries[0];
    return entries;
  };
  async function* pages(): AsyncGenerator<Entry[]> {
    for await (const chunk of bytes) yield entriesOf(splitter.push(chunk));
    yield entriesOf(splitter.end());
  }
  yield* readRecords(pages(), encoder);
  if (total === 1 && !settings.records && first && 'record' in first) noteLists(first.record, encoder);
}

function formatShownBy(head: string, named: 'json' | 'jsonl'): 'json' | 'jsonl' {
  const [first = '', second] = head.trim().split(/\s*[\r\n]\s*/, 2);
  if (first.startsWith('[')) return second?.startsWith('[') && first.endsWith(']') ? 'jsonl' : 'json';
  if (first === '{') return 'json';
  return second?.startsWith('{') && first.endsWith('}') ? 'jsonl' : named;
}

function entryOf(line: number, text: string, native: Set<string>): Entry {
  if (isTooDeep(text)) return { line, raw: text, reason: TOO_DEEP };
  const doubtful: string[] = [];
  const parseNumber = (digits: string): LosslessNumber => {
    if (LIKE_THOUSANDS.test(digits)) doubtful.push(digits);
    return new LosslessNumber(digits);
  };
  let record: unknown;
  try {
    record = parse(text, null, parseNumber);
  } catch (error) {
    try {
      record = parse(mended(text), null, parseNumber);
    } catch {
      return {
        line,
        raw: text,
        reason: `It is not valid JSON: ${messageOf(error).replace(/[\0\p{Surrogate}]/gu, '\uFFFD')}.`,
      };
    }
  }
  if (doubtful.length > 0) for (const path of pathsOf(record, doubtful)) native.add(path);
  return { line, record };
}

function pathsOf(record: unknown, wanted: string[]): string[] {
  const flattener = new Flattener();
  try {
    const cells = flattener.flatten(record);
    return flattener.paths.filter((_path, index) => wanted.includes(cells[index] ?? ''));
  } catch (error) {
    if (error instanceof UnfitRecord) return [];
    throw error;
  }
}

/** Python writes NaN and Infinity bare, and lines cut from a list keep their comma. */
function mended(text: string): string {
  return text
    .trimEnd()
    .replace(/,$/, '')
    .replace(STRING_OR_NOT_FINITE, (found) =>
      found.startsWith('"') ? found : found === 'NaN' ? 'null' : `"${found}"`,
    );
}

/** Asked before parsing, which would run out of stack. */
function isTooDeep(text: string): boolean {
  if (text.length <= MAX_DEPTH || (text.match(/[[{]/g)?.length ?? 0) <= MAX_DEPTH) return false;
  let depth = 0;
  for (const [bracket] of text.replace(STRING, '').matchAll(/[[\]{}]/g))
    if ((depth += bracket === '[' || bracket === '{' ? 1 : -1) > MAX_DEPTH) return true;
  return false;
}

function noteLists(record: unknown, encoder: RowEncoder, path: string[] = []): void {
  if (Array.isArray(record)) {
    if (path.length > 0 && isRecord(record[0])) {
      const key = path.join('.');
      encoder.notes.push(
        `It is one record. To load the ${count(record.length, 'item')} of ${key} as rows, set \`records\` to ${key}.`,
      );
    }
  } else if (isRecord(record)) {
    for (const [key, value] of Object.entries(record)) noteLists(value, encoder, [...path, key]);
  }
}
