// The ways in which text can spell a value. Each pattern is used twice, so it must mean the same to JavaScript and
// to Postgres: to verify whole columns as they land, and to guard the cast of a column that was not verified.

export type ValueType = 'integer' | 'bigint' | 'numeric' | 'boolean' | 'date' | 'timestamp' | 'timestamptz' | 'time';

export interface Format {
  name: string;
  type: ValueType;
  /** Matches only text that the cast reads without failing or losing anything. */
  pattern: string;
  /** Formats that all such text fits too, and that therefore need no test of their own. */
  implies?: string[];
}

const DAY_OF_ANY_YEAR = '(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31';
const LEAP_YEAR = '[0-9]{2}(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00';
export const DATE = `(?!0000)(?:[0-9]{4}-(?:${DAY_OF_ANY_YEAR})|(?:${LEAP_YEAR})-02-29)`;
// Postgres keeps microseconds, and would round anything finer.
const TIME = '(?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\\.[0-9]{1,6}0*)?)?';
const OFFSET = '(?:Z| UTC| ?[+-](?:0[0-9]|1[0-5])(?::?[0-5][0-9])?)';
// A leading zero or plus marks a code, such as a zip or a phone number. A bare 12e3 may be an id.
const DECIMAL =
  '-?(?:0|[1-9][0-9]{0,249})(?:\\.[0-9]{1,250}(?:[eE][+-]?[0-9]{1,3})?|[eE][+-][0-9]{1,3})?|-?\\.[0-9]{1,250}';

/** What may be read as a number once the user has declared the column to be one. */
export const DECLARED_NUMBER = '[+-]?(?:[0-9]{1,250}(?:\\.[0-9]{0,250})?|\\.[0-9]{1,250})(?:[eE][+-]?[0-9]{1,3})?';

/** Narrowest first: inference takes the first that fits. */
export const FORMATS: readonly Format[] = [
  { name: 'integer', type: 'integer', pattern: '0|-?[1-9][0-9]{0,8}', implies: ['bigint', 'decimal'] },
  { name: 'bigint', type: 'bigint', pattern: '0|-?[1-9][0-9]{0,17}', implies: ['decimal'] },
  { name: 'decimal', type: 'numeric', pattern: DECIMAL },
  { name: 'boolean', type: 'boolean', pattern: 'true|false|TRUE|FALSE|True|False' },
  { name: 'date', type: 'date', pattern: DATE, implies: ['timestamp'] },
  { name: 'timestamp', type: 'timestamp', pattern: `${DATE}(?:[ T]${TIME})?` },
  { name: 'timestamptz', type: 'timestamptz', pattern: `${DATE}[ T]${TIME}${OFFSET}` },
  { name: 'time', type: 'time', pattern: TIME },
];

/** How people write "no value". It is NULL in a typed column, and stays as it is in a text column. */
export const NULL_MARKER = '|-|NA|N/A|n/a|#N/A|NULL|null|Null|None|NaN|nan|\\\\N';

/** Not a date, but no sign that its column holds anything other than dates. It fails its cast. */
export const ZERO_DATE = '0000-00-00(?:[ T]00:00:00)?';

/** What is trimmed from a cell before it is read as a value. */
export const PADDING = ' \t\u00a0';

/** Leads a cell that its source could not give as its column's type. It is no character of any text. */
export const FAULTY_MARK = '\uFFFF';

/** A cell of a typed `Field` that becomes a flagged NULL, with `raw` kept in its anomaly. */
export function faulty(raw: string): string {
  return FAULTY_MARK + raw;
}

const WIDER: Record<string, string[]> = { integer: ['bigint', 'numeric'], bigint: ['numeric'], date: ['timestamp'] };

/** Whether every value of one type is also a value of the other. */
export function widensTo(type: string, wider: string): boolean {
  return type === wider || (WIDER[type]?.includes(wider) ?? false);
}

export function patternOf(name: string): string {
  return FORMATS.find((format) => format.name === name)!.pattern;
}
