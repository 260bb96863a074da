import { groupBy } from '../../platform/collections.ts';
import { sha256 } from '../../platform/hash.ts';
import type { SnowflakeSpec } from './settings.ts';

/** Marks, in an adopted table, the rows that Cupel wrote. */
export const OWNER = '_CUPEL_OWNER';
/** Marks, in a load, the keys to delete. */
export const DELETED = '_CUPEL_DELETED';

/** The first six fail as column names even in quotes. Those that end in `_` move too, to make room for the others. */
const UNUSABLE = /^(CURRENT_(DATE|TIME|TIMESTAMP|USER)|LOCALTIME(STAMP)?|_CUPEL_(OWNER|DELETED))_*$/;

export function quote(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function text(value: string): string {
  return `'${value.replace(/['\\]/g, '\\$&')}'`;
}

/** A name from the settings, read as Snowflake would: in upper case, unless it is in double quotes. */
export function resolveName(given: string): string {
  return /^".+"$/s.test(given) ? given.slice(1, -1).replaceAll('""', '"') : given.toUpperCase();
}

export function schemaPath({ database, schema }: SnowflakeSpec): string {
  return `${quote(resolveName(database))}.${quote(resolveName(schema))}`;
}

/** Of names that differ only in case, the one in lower case gets the plain name, and the others end in a hash. */
export function columnNames(names: string[]): string[] {
  const alike = groupBy(names, (name) => name.toUpperCase());
  return names.map((name) => {
    const upper = name.toUpperCase();
    const rivals = alike.get(upper)!;
    if (rivals.length > 1 && name !== upper.toLowerCase()) return `${upper}_${sha256(name).slice(0, 6).toUpperCase()}`;
    return UNUSABLE.test(upper) ? `${upper}_` : upper;
  });
}
