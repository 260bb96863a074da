// How a column's cells are asked for, and turned into text that casts exactly to its type in silver.
import { isUtf8 } from 'node:buffer';
import { parse } from 'lossless-json';
import { ident, type Sql, sql } from '../../sql/sql.ts';
import { FAULTY_MARK, faulty, unfit } from '../../values/formats.ts';
import { type MysqlColumn, SPATIAL } from './types.ts';

/** Every character of these has a place in Unicode. */
const WITHIN_UNICODE = /^(|binary|latin1|utf.*|ucs2)$/;
const DAYS_IN_MONTH = [0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
/** An exponent that is beyond Postgres's numbers. */
const HUGE = /e[+-]?0*[1-9]\d{4}/i;
/** An entry of a Postgres index holds 2,704 bytes, with its header and padding. */
const LONGEST_KEY_BYTES = 2400;
const HAS_SRID = 0x20_00_00_00;

/** Text and bytes are asked for as they are, since a function gives NULL for a result over max_allowed_packet. */
export function selected({ name, base, sourceType, charset }: MysqlColumn): Sql {
  const column = ident(name);
  // The server would print only six digits of a float.
  if (base === 'float' || base === 'double') return sql`${column} + 0e0`;
  if (base === 'bit' || base === 'year') return sql`CAST(${column} AS UNSIGNED)`;
  if (sourceType.endsWith(' zerofill')) return sql`${column} + 0`;
  if (WITHIN_UNICODE.test(charset)) return column;
  // The server would turn a byte that means nothing in the character set into a question mark.
  const converted = sql`CONVERT(${column} USING utf8mb4)`;
  const others = (text: Sql): Sql => sql`CHAR_LENGTH(REPLACE(${text}, '?', ''))`;
  return sql`IF(${others(converted)} <> ${others(column)}, CONCAT(${FAULTY_MARK}, '0x', HEX(${column})), ${converted})`;
}

export function cellReader({ base, type, sourceType }: MysqlColumn): (cell: Buffer) => string {
  if (type === 'bytea') return (cell) => `\\x${cell.toString('hex')}`;
  if (type === 'date' || type === 'timestamp') return (cell) => dateOf(cell, '');
  if (type === 'timestamptz') return (cell) => dateOf(cell, '+00');
  if (base === 'json') return (cell) => textOf(cell, jsonOf);
  if (base === 'set') return (cell) => textOf(cell, arrayOf);
  // Outside strict mode, a value that an enum does not list is stored as an empty string.
  if (base === 'enum' && !/[(,]''[,)]/.test(sourceType)) return (cell) => textOf(cell) || faulty('');
  if (SPATIAL.test(base)) return shapeOf;
  return type === 'text' ? textOf : (cell) => cell.toString('latin1');
}

/** Whether the cells at these places could be a key in silver, where a cell that Postgres cannot hold is NULL. */
export function fitsKey(row: (string | null)[], places: number[]): boolean {
  let bytes = 0;
  for (const place of places) {
    const cell = row[place] ?? FAULTY_MARK;
    if (cell.startsWith(FAULTY_MARK)) return false;
    bytes += Buffer.byteLength(cell);
  }
  return bytes <= LONGEST_KEY_BYTES;
}

function textOf(cell: Buffer, read?: (text: string) => string): string {
  const text = cell.toString();
  if (text.includes('\uFFFD') && !isUtf8(cell)) return unfit(`0x${cell.toString('hex').toUpperCase()}`);
  if (text.includes('\0') || text.startsWith(FAULTY_MARK))
    return unfit(text.replaceAll('\0', '␀').replaceAll(FAULTY_MARK, ''));
  return read ? read(text) : text;
}

/** A date of zeros stands for none. One such as 1980-00-00 or 2026-02-30 says something that Postgres cannot hold. */
function dateOf(cell: Buffer, zone: string): string {
  const text = cell.toString('latin1');
  const [year, month, day] = [Number(text.slice(0, 4)), Number(text.slice(5, 7)), Number(text.slice(8, 10))];
  const isLeapDay = month === 2 && day === 29 && year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  if (year > 0 && day > 0 && (day <= DAYS_IN_MONTH[month]! || isLeapDay)) return text + zone;
  return /[1-9]/.test(text) ? unfit(text) : faulty(text);
}

/** MariaDB keeps JSON as text, and accepts some that jsonb would refuse or change, such as a key with two values. */
function jsonOf(text: string): string {
  try {
    parse(text, null, (number) => (HUGE.test(number) ? refuse() : number));
  } catch {
    return unfit(text);
  }
  const escapes = text.includes('\\u') ? text.match(/\\\\|(?:\\u[\da-f]{4})+/gi) : null;
  return escapes?.some((some) => /[\0\p{Surrogate}]/u.test(JSON.parse(`"${some}"`) as string)) ? unfit(text) : text;
}

function refuse(): never {
  throw new RangeError('The number is too large.');
}

/** No member of a set holds a comma. */
function arrayOf(text: string): string {
  return text === '' ? '{}' : `{"${text.replace(/["\\]/g, '\\$&').replaceAll(',', '","')}"}`;
}

/** The server stores a shape as its SRID and then WKB. This is the hex EWKB that PostGIS prints and reads. */
function shapeOf(cell: Buffer): string {
  if (cell.length < 9) return faulty('');
  const [srid, head] = [cell.subarray(0, 4), Buffer.from(cell.subarray(4, 9))];
  const hasSrid = srid.readUInt32LE() !== 0;
  if (hasSrid) head.writeUInt32LE(head.readUInt32LE(1) | HAS_SRID, 1);
  return Buffer.concat([head, ...(hasSrid ? [srid] : []), cell.subarray(9)])
    .toString('hex')
    .toUpperCase();
}
