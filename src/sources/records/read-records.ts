import { isLosslessNumber, stringify } from 'lossless-json';
import type { Batch, Reject, RowEncoder } from '../../warehouse/bronze/row-encoder.ts';
import { LIMITS } from '../formats/limits.ts';
import { flatten, TooDeep } from './flatten.ts';

/** A parsed record with its line, or its position where there are no lines; or one that could not be parsed. */
export type Entry = { line: number; record: unknown } | Reject;

/** Encodes pages of records whose fields may differ. A field becomes a column when it is first seen. */
export async function* readRecords(pages: AsyncIterable<Entry[]>, encoder: RowEncoder): AsyncGenerator<Batch> {
  const columns = new Set<string>();
  for await (const page of pages) {
    const rows: [line: number, cells: Map<string, string | null>][] = [];
    for (const entry of page) {
      if ('reason' in entry) {
        encoder.reject(entry.line, entry.raw, entry.reason);
        continue;
      }
      const cells = cellsOf(entry.record, columns);
      if (typeof cells === 'string') encoder.reject(entry.line, stringify(entry.record) ?? '', cells);
      else rows.push([entry.line, cells]);
    }
    if (columns.size > encoder.fields.length) encoder.fields = [...columns].map((path) => ({ label: path }));
    const paths = [...columns];
    for (const [line, cells] of rows)
      encoder.addValues(
        line,
        paths.map((path) => cells.get(path) ?? null),
      );
    yield encoder.take();
  }
}

/** Adds the record's new fields to `columns`, or else says why it cannot be a row. */
function cellsOf(record: unknown, columns: Set<string>): Map<string, string | null> | string {
  const isObject = typeof record === 'object' && record !== null && !Array.isArray(record) && !isLosslessNumber(record);
  try {
    const cells = flatten(isObject ? record : { value: record });
    const added = [...cells.keys()].filter((path) => !columns.has(path));
    if (added.some((path) => path.includes('\0')))
      return 'The name of a field holds a NUL, which Postgres cannot store.';
    if (columns.size + added.length > LIMITS.columns)
      return `Its fields would make more than ${LIMITS.columns} columns, which is the limit.`;
    for (const path of added) columns.add(path);
    return cells;
  } catch (error) {
    if (error instanceof TooDeep) return error.message;
    throw error;
  }
}
