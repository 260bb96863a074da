import anyAscii from 'any-ascii';
import { sha256 } from '../platform/hash.ts';
import { scan } from './parser.ts';

export const MAX_BYTES = 63;
const SYMBOLS: Record<string, string> = { '%': 'pct', '#': 'num', '&': 'and', $: 'usd', '€': 'eur', '£': 'gbp' };
/** Postgres keeps these column names for itself. */
export const SYSTEM_COLUMNS = ['tableoid', 'xmin', 'cmin', 'xmax', 'cmax', 'ctid'];
/** The parser's lowest class of keyword that cannot name a column without quotes. */
const RESERVED = 3;

/** Turns a header or any other outside name into a SQL name: legal without quotes, readable, and not among `taken`. */
export function sqlName(label: string, taken: ReadonlySet<string> = new Set(), fallback = 'unnamed'): string {
  const words = wordsOf(label) || fallback;
  // A name that starts with a digit gets n_, since a leading underscore marks service columns.
  const legal = /^\d/.test(words) ? `n_${words}` : isReserved(words) ? `${words}_` : words;
  let name = shorten(legal);
  for (let copy = 2; taken.has(name); copy++) name = shorten(`${legal.replace(/_$/, '')}_${copy}`);
  return name;
}

/** Fits a name into Postgres's 63 bytes. The hash keeps apart names that differ only past the cut. */
export function shorten(name: string): string {
  if (name.length <= MAX_BYTES) return name;
  return `${name.slice(0, MAX_BYTES - 7).replace(/_+$/, '')}_${sha256(name).slice(0, 6)}`;
}

/** Labels that differ only in case or spacing have the same loose form. Accents count: Giá is not Giả. */
export function looseForm(label: string): string {
  return label
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_]+/g, '');
}

function wordsOf(label: string): string {
  const spaced = label
    .normalize('NFKC')
    .replace(/[%#&$€£]/g, (symbol) => ` ${SYMBOLS[symbol]} `)
    .replace(/['’]/g, '')
    .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
    .replace(/(\p{Lu})(\p{Lu}\p{Ll}{2})/gu, '$1 $2')
    // Each Han character is a word.
    .replace(/\p{Script=Han}/gu, ' $& ');
  return (
    anyAscii(spaced)
      .replace(/['`]/g, '')
      .toLowerCase()
      .match(/[a-z0-9]+/g) ?? []
  ).join('_');
}

function isReserved(word: string): boolean {
  return SYSTEM_COLUMNS.includes(word) || (scan(word).tokens[0]?.keywordKind ?? 0) >= RESERVED;
}

export function splitName(qualified: string): { schema: string; name: string } {
  const [schema = '', name = ''] = qualified.split('.');
  return { schema, name };
}
