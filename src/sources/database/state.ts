// What a database source remembers from one read to the next.
import type { Sync } from './settings.ts';

export interface DatabaseCursor {
  /** The database that the streams were read from. */
  address: string;
  /** By stream id. */
  streams: Record<string, StreamState>;
  log?: unknown;
}

export interface StreamState {
  table: string;
  sync: Sync;
  /** Each with its type in the source. */
  columns: [name: string, type: string][];
  key: string[];
  /** Some row since its last whole read has a key that could not be one in silver, so the table has none there. */
  hasUnfitKey?: boolean;
  storage: string[];
  /** The facts that the log gave. */
  log?: string[];
  cursor?: CursorState;
  /** How many rows its last whole read had, and how many changes have come since. */
  rows: { whole: number; changed: number };
}

export interface CursorState {
  column: string;
  /** No row is still to come with a lower stamp. Null until that is known of any stamp. */
  floor: string | null;
  /** The next floor, and the transactions that it waits for. */
  next?: { value: string | null; open: string[] };
  /** Of the snapshot that was read. */
  position?: string | undefined;
}
