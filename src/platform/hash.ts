import { hash } from 'node:crypto';

export function sha256(text: string): string {
  return hash('sha256', text);
}

/** A hash of JSON values that does not depend on the order of object keys. */
export function fingerprint(...values: unknown[]): string {
  return sha256(
    JSON.stringify(values, (_key, value: unknown) =>
      value && typeof value === 'object' && !Array.isArray(value)
        ? Object.fromEntries(Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1)))
        : value,
    ),
  );
}
