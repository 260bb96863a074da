/** An input's value ends up in the output. From the weakest change to the strongest. */
export const VALUE_ROLES = ['identity', 'transformation', 'aggregation'] as const;
/** An input has a say in the output without supplying it. A `mention` is only named, and has no say at all. */
export const INFLUENCE_ROLES = ['conditional', 'window', 'join', 'filter', 'group', 'sort', 'rows', 'mention'] as const;
export type Role = (typeof VALUE_ROLES)[number] | (typeof INFLUENCE_ROLES)[number];

/** Something that an output depends on: a column, a table as a whole, or something that could not be worked out. */
export interface Origin {
  role: Role;
  table?: string;
  column?: string;
  /** Why it could not. */
  unresolved?: string;
  /** It travels as a field of a whole row, which a function may spread into columns again. */
  inRecord?: boolean;
}

export function suppliesValue(role: Role): boolean {
  return strengthOf(role) >= 0;
}

export function unresolved(reason: string): Origin[] {
  return [{ role: 'transformation', unresolved: reason }];
}

/** Each origin once. Without this, lists would double with every level of a query. */
export function merge(...lists: Origin[][]): Origin[] {
  const keyOf = (origin: Origin): string =>
    [origin.role, origin.table, origin.column, origin.unresolved, origin.inRecord].join('\0');
  return [...new Map(lists.flat().map((origin) => [keyOf(origin), origin])).values()];
}

/** The origins of something, once that is used in `role`. What only had influence never comes to supply a value. */
export function usedAs(role: Role, origins: Origin[]): Origin[] {
  const isOverruled = (inner: Role): boolean =>
    !suppliesValue(role) || (suppliesValue(inner) && strengthOf(role) > strengthOf(inner));
  return merge(origins.map((origin) => (isOverruled(origin.role) ? { ...origin, role } : origin)));
}

function strengthOf(role: Role): number {
  return (VALUE_ROLES as readonly Role[]).indexOf(role);
}
