// What Cupel has set up on a source, and where.
import { listOf } from '../../platform/collections.ts';
import type { DatabaseSource } from '../database/dialect.ts';
import { parseUrl } from '../database/route.ts';
import type { DatabaseCursor } from '../database/state.ts';
import { URL_FORM } from './settings.ts';

/** What Cupel has made on the source, or is about to. It is stored first, so that nothing is ever left behind unknown. */
export interface LogState {
  /** Missing if the user keeps the publication. */
  ownPublication?: string | undefined;
  /** Each slot has a new name. So a stream that was read under this name has missed nothing. */
  slot?: string;
  /** The `identity` of the publication that the slot was made after. */
  publication?: string;
  /** Every commit before this place is in bronze. */
  position?: string;
  /** When the server that gave `position` had started. */
  started?: string;
  /** The database that all this is on, by `placeOf`. */
  place?: string;
}

export function logStateOf(cursor: DatabaseCursor | undefined): LogState {
  return (cursor?.log as LogState | undefined) ?? {};
}

/** For a user who must remove what Cupel could not. */
export function removalByHand({ slot, ownPublication, place }: LogState): string | undefined {
  const steps = [
    ...listOf(slot).map((name) => `SELECT pg_drop_replication_slot('${name}');`),
    ...listOf(ownPublication).map((name) => `DROP PUBLICATION ${name};`),
  ];
  return steps.length > 0
    ? `A slot that stays fills the server's disk, so run on ${place}: ${steps.join(' ')}`
    : undefined;
}

/** Behind two SSH servers, one url may name two databases. */
export function placeOf({ spec }: DatabaseSource): string {
  return parseUrl(spec, URL_FORM).address + (spec.ssh ? ` behind ${spec.ssh.host}` : '');
}

export function hasMoved(source: DatabaseSource, { slot, ownPublication, place } = logStateOf(source.cursor)): boolean {
  return (slot ?? ownPublication) !== undefined && place !== placeOf(source);
}
