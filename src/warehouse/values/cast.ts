import { literal } from '../../sql/quote.ts';
import { DATE, DECLARED_NUMBER, FAULTY_MARK, FORMATS, NULL_MARKER, PADDING, patternOf, widensTo } from './formats.ts';
import type { Profile } from './profile.ts';

const INTEGER_LIMITS: Record<string, string> = {
  integer: '-2147483648 AND 2147483647',
  bigint: '-9223372036854775808 AND 9223372036854775807',
};
const UUID = '[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}';
const MIDNIGHT = '(?:[ T]00:00(?::00(?:\\.0+)?)?)?';

export interface Target {
  type: string;
  /** The user asked for this type, so 007 may be read as 7 and yes as true. */
  declared: boolean;
}

/** Whether landing has already shown that a bare cast of every cell is exact. A guard costs ten times as much. */
export function isVerified(type: string, { fits, untidy, type: vouched }: Profile): boolean {
  if (vouched) return !untidy && (type === 'text' || widensTo(vouched, type));
  if (type === 'text') return true;
  return !untidy && FORMATS.some((format) => fits.includes(format.name) && widensTo(format.type, type));
}

/** SQL that reads the cells of one load's column as the target's type, in the cheapest way that is exact. */
export function castOf(cell: string, profile: Profile, target: Target): string {
  if (isVerified(target.type, profile)) return `${cell}::${target.type}`;
  if (!profile.type) return guardedCast(cell, target);
  const sound = isVerified(target.type, { ...profile, untidy: false })
    ? `${cell}::${target.type}`
    : guardedCast(cell, target);
  return `CASE WHEN left(${cell}, 1) <> '${FAULTY_MARK}' THEN ${sound} END`;
}

/** SQL for a cell's text as its source gave it. */
export function rawText(cell: string): string {
  return `ltrim(${cell}, '${FAULTY_MARK}')`;
}

/** SQL that reads a cell as `type`, and gives NULL where that would fail or lose anything. */
function guardedCast(cell: string, { type, declared }: Target): string {
  const text = trimmed(cell);
  const when = (pattern: string, value: string): string => `CASE WHEN ${matches(text, pattern)} THEN ${value} END`;
  const number = `${text}::numeric`;
  const whenNumber = (exact: string): string =>
    when(declared ? DECLARED_NUMBER : patternOf('decimal'), `CASE WHEN ${exact} THEN ${number}::${type} END`);

  if (type in INTEGER_LIMITS)
    return whenNumber(`${number} = trunc(${number}) AND ${number} BETWEEN ${INTEGER_LIMITS[type]}`);
  if (type.startsWith('numeric')) {
    const [precision, scale] = (type.match(/\d+/g) ?? []).map(Number);
    if (precision === undefined || scale === undefined) return whenNumber('true');
    return whenNumber(`${number} = round(${number}, ${scale}) AND abs(${number}) < 1e${precision - scale}`);
  }
  switch (type) {
    case 'boolean':
      return declared
        ? `CASE WHEN lower(${text}) IN ('true', 'false', 't', 'f', 'yes', 'no', 'y', 'n', '1', '0') THEN ${text}::boolean END`
        : when(patternOf('boolean'), `${text}::boolean`);
    case 'date':
      return when(DATE + MIDNIGHT, `${text}::date`);
    case 'uuid':
      return when(UUID, `${text}::uuid`);
    case 'jsonb':
      return `cupel.jsonb_or_null(${cell})`;
    default:
      // A type that only sources give, such as an array, cannot be read from any other text.
      return FORMATS.some(({ name }) => name === type) ? when(patternOf(type), `${text}::${type}`) : 'NULL';
  }
}

/** SQL that is true for a cell that says something, so that its being NULL after the cast is a failure. */
export function holdsValue(cell: string): string {
  return `NOT ${matches(trimmed(cell), NULL_MARKER)}`;
}

function trimmed(cell: string): string {
  return `btrim(${cell}, ${literal(PADDING)})`;
}

function matches(text: string, pattern: string): string {
  return `(${text} ~ ${literal(`^(?:${pattern})$`)})`;
}
