import { distance } from 'fastest-levenshtein';

const SHORTEST_WORD = 4;
/** From this length on, two wrong letters still leave no doubt. */
const LONG_WORD = 8;

/**
 * Whether one name is almost surely a mistyping of the other. Names that differ in a number or a short code, such as
 * sales_2026 and sales_2027 or sales_eu and sales_us, are two names.
 */
export function isMisspelling(name: string, meant: string): boolean {
  const digits = (text: string): string => text.replace(/\D/g, '');
  if (name === meant || digits(name) !== digits(meant)) return false;
  if (name.replaceAll('_', '') === meant.replaceAll('_', '')) return true;
  const [words, meantWords] = [name.split('_'), meant.split('_')];
  if (words.length !== meantWords.length) return false;
  const differing = words.flatMap((word, index) => (word === meantWords[index] ? [] : [[word, meantWords[index]!]]));
  if (differing.length !== 1) return false;

  const [word, meantWord] = differing[0] as [string, string];
  const length = Math.max(word.length, meantWord.length);
  const letters = (text: string): string => text.split('').toSorted().join('');
  const mostEdits = length >= LONG_WORD || letters(word) === letters(meantWord) ? 2 : 1;
  return length >= SHORTEST_WORD && distance(word, meantWord) <= mostEdits;
}

/** A misspelling that is seldom a word itself, as totl or toatl for total: it lacks an inner letter, or swaps two. */
export function isSlipOf(name: string, meant: string): boolean {
  const slipsAt = (index: number): string[] => [
    meant.slice(0, index) + meant.slice(index + 1),
    meant.slice(0, index) + meant.charAt(index + 1) + meant.charAt(index) + meant.slice(index + 2),
  ];
  const inner = Array.from(meant.slice(1, -1), (_letter, index) => index + 1);
  return meant.length > SHORTEST_WORD && isMisspelling(name, meant) && inner.flatMap(slipsAt).includes(name);
}
