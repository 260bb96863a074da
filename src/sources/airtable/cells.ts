import { FAULTY_MARK, faulty, patternOf } from '../../warehouse/values/formats.ts';
import type { FieldType } from './schema.ts';

/** How the cells of one field become text that Postgres reads as `type`. */
export interface Codec {
  type: string;
  encode(cell: unknown): string | null;
}

type Scalar = 'text' | 'numeric' | 'integer' | 'bigint' | 'boolean' | 'date' | 'timestamptz';
/** Gives nothing for a value that is not of its type. */
type Read = (value: unknown) => string | undefined;

const SCALARS = new Map<string, Scalar>([
  ...typed('text', 'singleLineText multilineText richText email url phoneNumber'),
  ...typed('text', 'singleSelect externalSyncSource manualSort aiText'),
  // A field's precision only says how it is shown.
  ...typed('numeric', 'number currency percent duration'),
  ...typed('integer', 'rating count'),
  ...typed('bigint', 'autoNumber'),
  ...typed('boolean', 'checkbox'),
  ...typed('date', 'date'),
  ...typed('timestamptz', 'dateTime createdTime lastModifiedTime'),
]);
const TEXT_LISTS = ['multipleSelects', 'multipleRecordLinks'];
const TYPED_BY_RESULT = ['formula', 'rollup', 'createdTime', 'lastModifiedTime'];

const DAY = new RegExp(`^(${patternOf('date')})(?:T00:00:00(?:\\.0+)?Z)?$`);
const INSTANT = new RegExp(`^(?:${patternOf('timestamptz')})$`);
const UNSTORABLE = new RegExp(`^${FAULTY_MARK}|[\0\\p{Surrogate}]`, 'u');
/** The same characters, as JSON.stringify spells them. */
const UNSTORABLE_IN_JSON = /(?<!\\)(?:\\\\)*\\u(?:0000|d[89a-f])/;

const readText: Read = (value) => (typeof value === 'string' && !UNSTORABLE.test(value) ? value : undefined);
const readDay: Read = (value) => (typeof value === 'string' ? DAY.exec(value)?.[1] : undefined);
const readWhole = (limit: number): Read => {
  return (value) => (Number.isInteger(value) && Math.abs(value as number) < limit ? JSON.stringify(value) : undefined);
};

const READERS: Record<Scalar, Read> = {
  text: (value) => readText(isGenerated(value) ? value.value : value),
  // Airtable holds doubles, and the shortest text of a double is the one it sent.
  numeric: (value) => (Number.isFinite(value) ? JSON.stringify(value) : undefined),
  integer: readWhole(2 ** 31),
  bigint: readWhole(2 ** 53),
  boolean: (value) => (typeof value === 'boolean' ? String(value) : undefined),
  date: readDay,
  timestamptz: (value) =>
    typeof value === 'string' && INSTANT.test(value) ? value : readDay(value)?.concat(' 00:00Z'),
};

export function codecOf(field: FieldType): Codec {
  const { type, options } = resultOf(field);
  if (type === 'multipleLookupValues') {
    const item = options?.result ? resultOf(options.result).type : '';
    const scalar = TEXT_LISTS.includes(item) ? 'text' : SCALARS.get(item);
    return scalar ? listCodec(scalar) : JSON_CODEC;
  }
  if (TEXT_LISTS.includes(type)) return listCodec('text');
  const scalar = SCALARS.get(type);
  if (!scalar) return JSON_CODEC;
  // An average of ratings is shown as a rating, but is no whole number.
  return scalarCodec(scalar === 'integer' && type !== field.type ? 'numeric' : scalar);
}

function resultOf(field: FieldType): FieldType {
  return (TYPED_BY_RESULT.includes(field.type) && field.options?.result) || field;
}

function scalarCodec(type: Scalar): Codec {
  // Airtable leaves out an empty cell, and an unticked box is empty.
  const empty = type === 'boolean' ? 'false' : null;
  return {
    type,
    encode(cell) {
      // A formula over a lookup may wrap its one value in a list.
      const value: unknown = Array.isArray(cell) && cell.length <= 1 ? cell[0] : cell;
      return isBlank(value) ? empty : (READERS[type](value) ?? flagged(cell));
    },
  };
}

function listCodec(type: Scalar): Codec {
  return {
    type: `${type}[]`,
    encode(cell) {
      const values: unknown[] = isBlank(cell) ? [] : [cell].flat(2);
      const items = values.map((value) =>
        isBlank(value) ? 'NULL' : READERS[type](value)?.replace(/["\\]/g, '\\$&').replace(/^.*$/s, '"$&"'),
      );
      if (items.includes(undefined)) return flagged(cell);
      return items.length > 0 ? `{${items.join(',')}}` : null;
    },
  };
}

const JSON_CODEC: Codec = {
  type: 'jsonb',
  encode(cell) {
    if (isBlank(cell)) return null;
    const json = stableJson(cell);
    return [cell].flat().some(isError) || UNSTORABLE_IN_JSON.test(json) ? faulty(json) : json;
  },
};

function flagged(cell: unknown): string {
  return faulty(stableJson(cell));
}

/** An attachment's URLs differ with every read and die within two hours, so they are left out. */
function stableJson(cell: unknown): string {
  return JSON.stringify(cell, (_key, value: unknown) =>
    isObject(value) && 'filename' in value && String(value.id).startsWith('att')
      ? { ...value, url: undefined, thumbnails: undefined }
      : value,
  );
}

function isBlank(value: unknown): boolean {
  return value === undefined || value === null || (isGenerated(value) && (value.value ?? '') === '');
}

/** An AI cell that did not fail. One that did may still hold an older text. */
function isGenerated(value: unknown): value is { value?: unknown } {
  return isObject(value) && 'isStale' in value && value.state !== 'error';
}

function isError(value: unknown): boolean {
  return isObject(value) && Object.keys(value).length === 1 && ('error' in value || 'specialValue' in value);
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}

function typed(type: Scalar, fieldTypes: string): [string, Scalar][] {
  return fieldTypes.split(' ').map((fieldType) => [fieldType, type]);
}
