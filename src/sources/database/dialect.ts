// What a kind of database must provide. The rest of this folder reads any of them in the same way.
import type { Field, Reader } from '../../formats/rows/encoder.ts';
import type { Source } from '../source.ts';
import type { Route } from './route.ts';
import type { DatabaseSpec, StreamSettings, Sync } from './settings.ts';
import type { DatabaseCursor, StreamState } from './state.ts';

export type DatabaseSource<Spec = DatabaseSpec> = Source<Spec, DatabaseCursor>;

export interface Column {
  name: string;
  /** As the database spells it. */
  sourceType: string;
  /** The Postgres type that it gets in silver. */
  type: string;
  /** No cell of it is ever `faulty` or `unfit`. */
  verbatim?: boolean;
}

export interface Table {
  schema: string;
  name: string;
  columns: Column[];
  /** Columns that are unique together and never NULL. Empty if there are none. */
  key: string[];
  /** Whether a source without `streams` reads it. A view is read only if it is named. */
  isDefault: boolean;
  /** Its storage has no transactions, so it shows its rows as they are when it is read. */
  isOutsideSnapshot?: boolean;
  /** The columns that the user may not read. */
  denied: string[];
  /** Facts about how it is stored. Once one no longer holds, any row may have changed unseen, so all are read again. */
  storage: string[];
}

/** A table, as it is to be read. */
export interface TableStream<Own extends Table = Table> {
  /** The stream's name if it is declared, and otherwise `schema.table`. */
  id: string;
  name: string;
  table: Own;
  settings: StreamSettings;
  /** Without the excluded ones. */
  columns: Own['columns'];
  /** One for each of the `columns`. */
  fields: Field[];
}

export interface Connection<Own extends Table = Table> {
  /** Such as `Postgres 17.2`. */
  server: string;
  /** Where a table is looked for if it is named without a schema. */
  defaultSchema: string;
  tables(): Promise<Own[]>;
  /** Gives nothing if one of the tables is no longer as it was listed. */
  snapshot(streams: TableStream<Own>[]): Promise<Snapshot<Own> | undefined>;
  /** For a kind that has `sync: log`. */
  log?: Log<Own>;
}

/** The database at one instant. It serves one reader at a time. */
export interface Snapshot<Own extends Table = Table> {
  /** Ids of the other transactions that were open just before and just after it was taken, as far as they are known. */
  open: { before: string[]; after: string[] };
  /** Why `open` may lack some. */
  blindSpot?: string | undefined;
  /** Stored with each cursor, for `rowsSince`. */
  position?: string;
  /** Whether `rowsSince` can tell which rows were written since that read, whatever their stamps. */
  knowsWritesSince?(stream: TableStream<Own>, before: StreamState): boolean;
  /** Whether a row that it gave has a key that could not be one in silver. */
  hasUnfitKey?(stream: TableStream<Own>): boolean;
  /** The greatest value of a column. For times, the greatest that is not in the future. */
  greatest(stream: TableStream<Own>, column: Own['columns'][number]): Promise<string | null>;
  rows(stream: TableStream<Own>): Reader;
  /** At least the rows that were written since the last read and meet `since`. Each has `DELETED`, which is NULL. */
  rowsSince(stream: TableStream<Own>, since: Since<Own>): Reader;
}

/** The rows whose `column` is NULL, or at least `from` less `lookbackMs`. Without `from`, all rows. */
export interface Since<Own extends Table = Table> {
  column: Own['columns'][number];
  from: string | null;
  /** Zero for a column of numbers. */
  lookbackMs: number;
  before: StreamState;
}

/** The database's own record of its changes. */
export interface Log<Own extends Table = Table> {
  /** Why a table cannot be followed, and what would mend that. Call it after `Connection.tables`. */
  obstacle(table: Own): string | undefined;
  /** Stops following the tables to which that now does harm. It comes before anything that could refuse the read. */
  release(): Promise<void>;
  /** Before the snapshot: has the database record the changes of these streams, and of no others. */
  follow(streams: TableStream<Own>[]): Promise<void>;
  /** After the snapshot: reads what has changed up to it. */
  read(streams: TableStream<Own>[], snapshot: Snapshot<Own>): Promise<LogChanges<Own>>;
}

export interface LogChanges<Own extends Table = Table> {
  /** Like `Table.storage`: the log has all of a table's changes for as long as these facts hold. */
  factsOf(stream: TableStream<Own>): string[];
  /** Nothing if there are none. With a `reason`, the table must be read whole. */
  of(stream: TableStream<Own>, before: StreamState): Promise<{ changes: Reader } | { reason: string } | undefined>;
  /** For the cursor. */
  state: unknown;
  /** Lets the database forget what was read. */
  confirm(): Promise<void>;
}

/** Connects for as long as `use` runs, and stops when the source's signal aborts. */
export type Connect<Spec, Own extends Table = Table> = <Result>(
  source: DatabaseSource<Spec>,
  route: Route,
  use: (connection: Connection<Own>) => Promise<Result>,
) => Promise<Result>;

export type SyncedStream<Own extends Table = Table> = TableStream<Own> & { sync: Sync };
