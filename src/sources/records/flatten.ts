import { isLosslessNumber, stringify } from 'lossless-json';

export const MAX_DEPTH = 100;

export class TooDeep extends Error {
  constructor() {
    super(`It is nested more than ${MAX_DEPTH} levels deep, which is the limit.`);
  }
}

/**
 * A record's cells as text, by their path: `address.city` for a nested object's. Arrays stay JSON. Numbers keep
 * every digit if they come as lossless-json's, or as bigints.
 */
export function flatten(record: object): Map<string, string | null> {
  const cells = new Map<string, string | null>();
  const visit = (object: object, prefix: string, depth: number): void => {
    if (depth > MAX_DEPTH) throw new TooDeep();
    for (const [key, value] of Object.entries(object) as [string, unknown][]) {
      // The key "a.b" must not overwrite the b inside a.
      const path = prefix + (key.includes('.') ? `"${key}"` : key);
      if (value === null || value === undefined) cells.set(path, null);
      else if (typeof value === 'string') cells.set(path, value);
      else if (isLosslessNumber(value)) cells.set(path, value.value);
      else if (typeof value === 'object' && !Array.isArray(value)) visit(value, `${path}.`, depth + 1);
      else cells.set(path, stringify(value) ?? null);
    }
  };
  visit(record, '', 1);
  return cells;
}
