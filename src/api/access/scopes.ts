import Type from 'typebox';
import { CupelError } from '../../platform/errors.ts';

export const Scope = Type.String({
  pattern: '^(data|audit|run|admin|upload:[a-z][a-z0-9_]{0,62})$',
  description: 'One of data, audit, run, admin and upload:<source>.',
});

/** Whoever presented a valid key. */
export interface Caller {
  name: string;
  sha256: string;
  scopes: string[];
  /** Requests a minute, where the key has a limit of its own. */
  rate_limit: number | null;
}

/** Any one of the lists will do, with every scope in it. `admin` always does, so an empty need admits nothing else. */
export type Need = string[][];

export function meets({ scopes }: Pick<Caller, 'scopes'>, need: Need): boolean {
  return scopes.includes('admin') || need.some((all) => all.every((scope) => scopes.includes(scope)));
}

export function describeNeed(need: Need): string {
  return need.map((all) => all.join(' and ')).join(' or ') || 'admin';
}

export function demand(caller: Caller, need: Need, subject = 'This'): void {
  if (meets(caller, need)) return;
  throw new CupelError(
    'forbidden',
    `${subject} needs a key with ${describeNeed(need)}, but "${caller.name}" has ${caller.scopes.join(', ')}. An admin key can make one at /v1/keys.`,
  );
}
