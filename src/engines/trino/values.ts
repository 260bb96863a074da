// How values are stored, cast and written as text in Trino.
import { ident, join, raw, type Sql, sql } from '../../sql/sql.ts';
import { parseType } from './types.ts';

const INSTANT = 'timestamp(6) with time zone';
const MOST_DIGITS = 38;
/** Trino refuses more than 254. */
const MOST_ITEMS = 250;

/** The types that Iceberg has, each with its name in Postgres. A decimal is the one other. */
const POSTGRES_TYPES: Record<string, string> = {
  boolean: 'boolean',
  integer: 'integer',
  bigint: 'bigint',
  real: 'real',
  double: 'double precision',
  varchar: 'text',
  varbinary: 'bytea',
  uuid: 'uuid',
  date: 'date',
  'time(6)': 'time without time zone',
  'timestamp(6)': 'timestamp without time zone',
  [INSTANT]: 'timestamp with time zone',
};
const WIDER: Record<string, string> = { tinyint: 'integer', smallint: 'integer', char: 'varchar' };
const SHORT_NAMES: Record<string, string> = { time: 'time(6)', timestamp: 'timestamp(6)', timestamptz: INSTANT };
/** How many digits of a float are sure to mean something. */
const FLOAT_DIGITS: Record<string, number> = { real: 6, double: 15 };
const IS_NUMBER = /^(integer|bigint|decimal)/;

export function storedType(type: string): string | undefined {
  const { base, parts, names } = parseType(type);
  if (parts.length === 0) {
    const own = WIDER[base] ?? type.replace(/^(time|timestamp)\([0-6]\)/, '$1(6)');
    return base === 'decimal' || own in POSTGRES_TYPES ? own : undefined;
  }
  const stored = parts.map(storedType);
  if (stored.includes(undefined) || (base === 'row' && names.includes(undefined))) return undefined;
  return `${base}(${stored.map((part, index) => (base === 'row' ? `${ident(names[index]!).inlined()} ${part}` : part)).join(',')})`;
}

export function asStored(value: Sql, from: string, to: string): Sql {
  if (from === to) return value;
  return /\bchar\(/.test(from) ? reshaped(value, from, to, 0) : sql`CAST(${value} AS ${raw(to)})`;
}

export function summable(value: Sql, type: string): Sql {
  if (/^(decimal|integer)/.test(type)) return value;
  // A sum of whole numbers could overflow, and one of floats would depend on their order.
  if (type === 'bigint') return sql`CAST(${value} AS decimal(38,0))`;
  const digits = FLOAT_DIGITS[type];
  const rounded = sql`IF(${value} IS NOT NULL, CAST(format(${`%.${digits}g`}, ${value}) AS double))`;
  return sql`CAST(${digits ? rounded : value} AS decimal(38,18))`;
}

export function declaredType(type: string, from: string): string | undefined {
  if (type.endsWith('[]')) {
    const item = declaredType(type.slice(0, -2), from);
    return item && `array(${item})`;
  }
  if (type === 'numeric') return IS_NUMBER.test(from) ? from : undefined;
  const [, digits, scale] = /^numeric\((\d+), ?(\d+)\)$/.exec(type) ?? [];
  if (digits) return Number(digits) <= MOST_DIGITS ? `decimal(${digits},${scale})` : undefined;
  return SHORT_NAMES[type] ?? Object.keys(POSTGRES_TYPES).find((own) => POSTGRES_TYPES[own] === type);
}

export function postgresType(type: string): string {
  const { base, parts } = parseType(type);
  if (parts.length === 0) return POSTGRES_TYPES[type] ?? type.replace('decimal', 'numeric');
  return base === 'array' && parseType(parts[0]!).parts.length === 0 ? `${postgresType(parts[0]!)}[]` : 'jsonb';
}

export function exactCast(value: Sql, from: string, to: string): { cast: Sql; isBlank: Sql } {
  if (from.startsWith('char(')) return exactCast(asText(value, from), 'varchar', to);
  const isNull = sql`${value} IS NULL`;
  if (to === 'varchar') return { cast: asText(value, from), isBlank: isNull };
  const { base, parts } = parseType(to);
  if (parts.length > 0 && base === parseType(from).base) return { cast: reshaped(value, from, to, 0), isBlank: isNull };
  if (from !== 'varchar') {
    const cast = sql`try_cast(${value} AS ${raw(to)})`;
    return { cast: sql`IF(try_cast(${cast} AS ${raw(from)}) = ${value}, ${cast})`, isBlank: isNull };
  }
  const text = sql`trim(${value})`;
  const cast = sql`try_cast(${spaced(text, to)} AS ${raw(to)})`;
  // Trino would round these digits, or drop this offset.
  const scale = /^decimal\(\d+,(\d+)\)$/.exec(to)?.[1];
  const zone = to.includes('zone') ? '' : String.raw`|:[\d.]+ ?[A-Za-z+-]`;
  const lost = scale
    ? String.raw`\.\d{${scale},}[1-9]|[eE]`
    : to.startsWith('time') && String.raw`\.\d{6,}[1-9]${zone}`;
  return {
    cast: lost ? sql`IF(NOT regexp_like(${text}, ${lost}), ${cast})` : cast,
    isBlank: sql`coalesce(${text}, '') = ''`,
  };
}

export function asText(value: Sql, type: string): Sql {
  if (parseType(type).parts.length > 0) return sql`json_format(${asJson(value, type, 0)})`;
  if (type === 'varchar') return value;
  // The padding is no part of the value, but would count in every comparison of the text.
  if (type.startsWith('char(')) return sql`rtrim(CAST(${value} AS varchar), ' ')`;
  if (type === 'json') return sql`json_format(${value})`;
  if (type === 'varbinary') return sql`${'\\x'} || lower(to_hex(${value}))`;
  // The text of a real has too few digits to be read back.
  if (type === 'real') return sql`CAST(CAST(${value} AS double) AS varchar)`;
  return sql`CAST(${type === INSTANT ? sql`at_timezone(${value}, 'UTC')` : value} AS varchar)`;
}

export function fromText(text: Sql, type: string): Sql {
  const { base, parts } = parseType(type);
  if (base === 'array')
    return sql`transform(CAST(json_parse(${text}) AS array(varchar)), _item -> ${fromText(sql`_item`, parts[0]!)})`;
  return type === 'varbinary' ? sql`from_hex(substr(${text}, 3))` : sql`CAST(${spaced(text, type)} AS ${raw(type)})`;
}

export function jsonList(texts: Sql[]): Sql {
  return sql`json_format(CAST(${arrayOf(texts)} AS json))`;
}

export function wordList(text: Sql): Sql {
  return sql`coalesce(split(substr(${text}, 2), ','), ARRAY[])`;
}

export function withValue(cell: Sql, expression: Sql): Sql {
  return sql`transform(ARRAY[${cell}], value -> ${expression})[1]`;
}

export function fail(message: string): Sql {
  return sql`fail(${message})`;
}

function arrayOf(items: Sql[]): Sql {
  const first = sql`ARRAY[${join(items.slice(0, MOST_ITEMS))}]`;
  return items.length > MOST_ITEMS ? sql`${first} || ${arrayOf(items.slice(MOST_ITEMS))}` : first;
}

/** A source's rows may gain, lose or rename fields, while Trino casts only between rows with as many. */
function reshaped(value: Sql, from: string, to: string, depth: number): Sql {
  const [old, own] = [parseType(from), parseType(to)];
  if (from === to) return value;
  if (own.parts.length === 0 || own.base !== old.base) return exactCast(value, from, to).cast;
  const [key, item] = [raw(`_key${depth}`), raw(`_item${depth}`)];
  const inner = (cell: Sql, index: number, at = index): Sql =>
    reshaped(cell, old.parts[at]!, own.parts[index]!, depth + 1);
  if (own.base === 'array') return sql`transform(${value}, ${item} -> ${inner(item, 0)})`;
  if (own.base === 'map') {
    const isPadded = old.parts[0]!.startsWith('char(');
    const keyed = isPadded ? sql`transform_keys(${value}, (${key}, ${item}) -> ${inner(key, 0)})` : value;
    return sql`CAST(transform_values(${keyed}, (${key}, ${item}) -> ${inner(item, 1)}) AS ${raw(to)})`;
  }
  const fields = own.names.map((name, index) => {
    const isRenamed = old.names.length === own.names.length && !own.names.includes(old.names[index]);
    const at = old.names.includes(name) ? old.names.indexOf(name) : isRenamed ? index : undefined;
    return at === undefined ? sql`NULL` : inner(sql`${value}[${at + 1}]`, index, at);
  });
  return sql`IF(${value} IS NOT NULL, CAST(ROW(${join(fields)}) AS ${raw(to)}))`;
}

/** Trino does not read the T of an ISO timestamp. */
function spaced(text: Sql, type: string): Sql {
  return type.startsWith('timestamp') ? sql`regexp_replace(${text}, ${String.raw`(\d)T(\d)`}, '$1 $2')` : text;
}

/** Trino's own cast to JSON takes no time, bytes or UUID. */
function asJson(value: Sql, type: string, depth: number): Sql {
  const { base, parts, names } = parseType(type);
  const [key, item] = [raw(`_key${depth}`), raw(`_item${depth}`)];
  const inner = (own: Sql, index: number): Sql => asJson(own, parts[index]!, depth + 1);
  if (base === 'array') return sql`CAST(transform(${value}, ${item} -> ${inner(item, 0)}) AS json)`;
  if (base === 'map') {
    const keyed = sql`transform_keys(${value}, (${key}, ${item}) -> ${asText(key, parts[0]!)})`;
    return sql`CAST(transform_values(${keyed}, (${key}, ${item}) -> ${inner(item, 1)}) AS json)`;
  }
  if (base !== 'row')
    return sql`CAST(${/^(boolean|real|double)/.test(type) || IS_NUMBER.test(type) ? value : asText(value, type)} AS json)`;
  const fields = parts.map((_part, index) => inner(sql`${value}[${index + 1}]`, index));
  const labels = names.map((name) => sql`${name}`);
  return sql`IF(${value} IS NOT NULL, CAST(map(${arrayOf(labels)}, ${arrayOf(fields)}) AS json))`;
}
