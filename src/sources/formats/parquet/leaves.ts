import { isUtf8 } from 'node:buffer';
import type { SchemaElement } from 'hyparquet';
import { faulty } from '../../../warehouse/values/formats.ts';
import { dayAndTime } from '../moments.ts';

/** How to spell the values of one physical column exactly. */
export interface Leaf {
  /** Missing where only the values can show it. */
  type: string | undefined;
  text(value: unknown): string;
  /** What hyparquet is told of the column, so that it hands over raw values rather than doubles and Dates. */
  element: SchemaElement;
}

const PER_SECOND = { MILLIS: 1000n, MICROS: 1_000_000n, NANOS: 1_000_000_000n };
const DAY = 86_400n;
/** From 1970, in seconds: the years 1 to 9999. */
const [EARLIEST, LATEST] = [-62_135_596_800n, 253_402_300_799n];

export function leafOf(element: SchemaElement): Leaf {
  const { type: physical, converted_type: converted, logical_type: logical } = element;
  const raw = { ...element, converted_type: undefined, logical_type: undefined };
  const leaf = (type: string | undefined, text: (value: never) => string, as: SchemaElement = raw): Leaf => ({
    type,
    text: text as Leaf['text'],
    element: as,
  });

  if (logical?.type === 'DECIMAL' || converted === 'DECIMAL') {
    const scale = logical?.type === 'DECIMAL' ? logical.scale : (element.scale ?? 0);
    return leaf('numeric', (value: Uint8Array | bigint | number) => decimal(value, scale));
  }
  if (logical?.type === 'DATE' || converted === 'DATE')
    return leaf('date', (days: number) => moment(BigInt(days) * DAY, 1n, (text) => text.slice(0, 10)));
  if (logical?.type === 'TIME' || converted?.startsWith('TIME_')) {
    const unit = logical?.type === 'TIME' ? logical.unit : converted === 'TIME_MILLIS' ? 'MILLIS' : 'MICROS';
    const text = (ticks: bigint | number): string => moment(BigInt(ticks), PER_SECOND[unit], (all) => all.slice(11));
    return leaf(unit === 'NANOS' ? undefined : 'time', text);
  }
  if (logical?.type === 'TIMESTAMP' || converted?.startsWith('TIMESTAMP_') || physical === 'INT96') {
    const legacy = physical === 'INT96' ? 'NANOS' : converted === 'TIMESTAMP_MILLIS' ? 'MILLIS' : 'MICROS';
    const { unit, isAdjustedToUTC } =
      logical?.type === 'TIMESTAMP' ? logical : ({ unit: legacy, isAdjustedToUTC: physical !== 'INT96' } as const);
    const text = (ticks: bigint): string =>
      moment(ticks, PER_SECOND[unit], (all) => (isAdjustedToUTC ? `${all}Z` : all));
    // Postgres keeps microseconds, so nanoseconds are a timestamp only if none is used.
    return leaf(unit === 'NANOS' ? undefined : isAdjustedToUTC ? 'timestamptz' : 'timestamp', text);
  }
  if (logical?.type === 'NULL') return leaf(undefined, String);
  if (logical?.type === 'UUID') return leaf('uuid', String, element);
  if (logical?.type === 'FLOAT16') return leaf('numeric', finite, element);
  if (physical === 'BOOLEAN') return leaf('boolean', String);
  if (physical === 'DOUBLE') return leaf('numeric', finite);
  if (physical === 'FLOAT') return leaf('numeric', (value: number) => finite(shortestFloat(value)));
  if (physical === 'INT32' || physical === 'INT64') {
    const bits = physical === 'INT32' ? 32 : 64;
    const isUnsigned = logical?.type === 'INTEGER' ? !logical.isSigned : converted?.startsWith('UINT');
    if (!isUnsigned) return leaf(bits === 32 ? 'integer' : 'bigint', String);
    return leaf(bits === 32 ? 'bigint' : 'numeric', (value: bigint | number) =>
      String(BigInt.asUintN(bits, BigInt(value))),
    );
  }
  // Older writers do not mark their strings.
  return leaf('text', (bytes: Uint8Array) => {
    const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    const isText = isUtf8(buffer) && (converted !== undefined || logical !== undefined || !buffer.includes(0));
    return isText ? buffer.toString() : `\\x${buffer.toString('hex')}`;
  });
}

function decimal(value: Uint8Array | bigint | number, scale: number): string {
  const whole =
    value instanceof Uint8Array
      ? BigInt.asIntN(8 * value.length, BigInt(`0x0${Buffer.from(value).toString('hex')}`))
      : BigInt(value);
  const digits = String(whole < 0n ? -whole : whole).padStart(scale + 1, '0');
  return (whole < 0n ? '-' : '') + (scale > 0 ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits);
}

function moment(ticks: bigint, perSecond: bigint, shape: (text: string) => string): string {
  const fraction = ((ticks % perSecond) + perSecond) % perSecond;
  const seconds = (ticks - fraction) / perSecond;
  if (seconds < EARLIEST || seconds > LATEST) return faulty(`${seconds} seconds from 1970`);
  const [day, time] = dayAndTime(Number(seconds));
  const decimals =
    fraction === 0n
      ? ''
      : `.${String(perSecond + fraction)
          .slice(1)
          .replace(/0+$/, '')}`;
  return shape(`${day} ${time}${decimals}`);
}

function finite(value: number): string {
  return Number.isFinite(value) ? String(value) : faulty(String(value));
}

/** The shortest decimal that is the same 32-bit float: 0.1 rather than 0.10000000149011612. */
function shortestFloat(value: number): number {
  for (let digits = 6; digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
  return value;
}
