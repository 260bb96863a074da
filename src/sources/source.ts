// All that a kind of source is given, and all that it gives back. ingest/driver.ts does the rest, alike for every kind.
import type { TObject } from 'typebox';
import type { Interval, SourceSpec } from '../definitions/common.ts';
import type { Definition } from '../definitions/definitions.ts';
import type { CredentialTest } from '../definitions/secrets.ts';
import type { TableSpec } from '../definitions/table.ts';
import type { Field, Reader } from '../formats/rows/encoder.ts';
import type { FileListing, StoredFile } from './file-handling/listing.ts';

/** A new kind needs only `schema`, `yields` and `read`. */
export interface SourceKind<Spec extends SourceSpec = SourceSpec, Cursor = unknown> {
  schema: TObject;
  /** Decides how its loads are told apart. `uploads` are files and events sent to Cupel, so that kind has no `read`. */
  yields: 'files' | 'records' | 'changes' | 'uploads';
  /** Connects, calls `load` once, and disconnects. If either throws, nothing that was read counts. */
  read?(source: Source<Spec, Cursor>, load: Loader<Cursor>): Promise<Summary | void>;
  /** A quicker `read`, for `discover` and `test`. */
  sample?(source: Source<Spec, Cursor>, load: Loader<Cursor>): Promise<void>;
  /** Says what it reached, or throws. By default, the streams of a sample are counted. */
  test?(source: Source<Spec, Cursor>): Promise<string>;
  /** Refuses a definition for what `schema` cannot express. It may return another to be stored in its place. */
  validate?(
    spec: Spec,
    origin: Origin,
    stored?: Definition<Spec>,
  ): Promise<Pick<Definition<Spec>, 'spec' | 'root'> | void>;
  /** Says what is amiss if the source pays for not being read. It is asked every few minutes once there is a cursor. */
  watch?(source: Source<Spec, Cursor>): Promise<string | undefined>;
  /** Undoes `Source.setUp`, once the definition has been removed or `hasMoved`. It is given the earlier definition. */
  cleanUp?(source: Source<Spec, Cursor>): Promise<void>;
  /** What the user must do if `cleanUp` cannot. */
  cleanUpByHand?(cursor: Cursor): string | undefined;
  /** Whether what it has set up is at another place than its spec now names. */
  hasMoved?(source: Source<Spec, Cursor>): boolean;
  /** For files that can be listed without the network, so that a wrong stream name is refused when it is defined. */
  listFiles?(source: Definition<Spec>): Promise<StoredFile[]>;
  readsByInterval?(spec: Spec): boolean;
  /** Whether it yields one stream with the source's own name. Its table is then `<source>`, not `<source>_<stream>`. */
  isOneStream?(spec: Spec): boolean;
  /** Picks credentials that the schema cannot mark, such as a header's value, by their path in the spec. */
  isCredential?: CredentialTest;
  /** The setting that it gives to `Source.renew`. What has replaced it is kept for as long as a source has it. */
  renewable?(spec: Spec): string | undefined;
}

/** One source, for one read. Its `spec` has the secrets filled in. */
export interface Source<Spec = SourceSpec, Cursor = unknown> extends Definition<Spec> {
  signal: AbortSignal;
  /** In a run, always given to a kind that `readsByInterval`. */
  interval?: Interval | undefined;
  /** Read everything, whatever the cursor says. */
  fullRefresh?: boolean;
  /** As the last read that was committed left it. */
  cursor: Cursor | undefined;
  /** Its known streams, by id and by name. Unless a stream `isSynced` with the cursor, give all its rows. */
  streams: ReadonlyMap<string, { isSynced: boolean }>;
  /**
   * The only way to change the remote side, as by making a webhook. The cursor that `work` returns is stored at once, so
   * that a later failure leaks nothing. Where nothing may be changed, `work` is not run and the result is undefined.
   */
  setUp(work: () => Promise<Cursor>): Promise<Cursor | undefined>;
  /** Raises an alert about something that an earlier `setUp` made and that is now out of reach. Call it within `setUp`. */
  leaveBehind(advice: string): Promise<void>;
  rateLimits: RateLimits;
  /**
   * For a credential that the remote side replaces when it is used. `work` is given what it last returned for `credential`,
   * and runs in one process at a time. Its result is stored encrypted, in previews and tests too: the old one is spent.
   */
  renew(credential: string, work: (latest: string | undefined) => Promise<string>): Promise<string>;
}

export type Loader<Cursor = unknown> = (data: SourceData<Cursor>) => Promise<void>;

export type SourceData<Cursor = unknown> = (FileListing | { records: RecordStream[] } | { changes: ChangeStream[] }) & {
  /** Called once every stream has been read. The result is stored in the transaction that records the loads. */
  checkpoint?(): Promise<Checkpoint<Cursor> | undefined>;
  /** Called once that transaction has committed. Only then may the remote side forget what was read. */
  committed?(): Promise<void>;
  /** Its streams share a connection, so each is read only once the one before it has ended. */
  isSerial?: boolean;
};

export interface Checkpoint<Cursor = unknown> {
  /** Any JSON. */
  cursor: Cursor;
  drift?: SchemaChange[];
}

export interface Stream {
  name: string;
  /** For a stream that can be renamed. Its SQL name is then made from `name` once, and stays with this id. */
  id?: string;
  /** Settings for its table, asked for after it has been read. `keyFields` is a `key` by the source's own names. */
  defaults?(): (Omit<TableSpec, 'from'> & { keyFields?: Field[] }) | undefined;
}

/** Each read is one load: the records of `interval`, those `since` a cursor, or all records. */
export interface RecordStream extends Stream {
  interval?: Interval | undefined;
  read: Reader;
  /** In words, where the read goes on from. */
  since?: string | undefined;
  /** The name of an earlier stream. This one is read once that has landed, and fails if that does. */
  after?: string | undefined;
  apiCalls?(): number;
  /** A sentence for its step, asked for after it has been read. */
  remark?(): string | undefined;
}

export interface ChangeStream extends Stream {
  /** The first is `RECORD_ID`, unless others `identify` a record. */
  fields: Field[];
  /**
   * Gives `all` rows in place of the earlier ones, or the `changes` to them, or nothing if there are none. A reader of
   * changes has `DELETED` as its last field, and gives each record once.
   */
  read(
    onProgress: (rowsRead: number) => void,
  ): Promise<{ all: Reader } | { changes: Pages<Change> | Reader } | undefined>;
}

export type Pages<Item> = Iterable<Item[]> | AsyncIterable<Item[]>;
export type Row = (string | null)[];
/** The upserts of a record replace all its earlier rows. A delete names the record's id. */
export type Change = { upsert: Row } | { delete: string };

/** For audit.drift. `stream` is the stream's id. */
export interface SchemaChange {
  stream: string;
  field?: Field | undefined;
  change: 'added' | 'renamed' | 'retyped' | 'deleted';
  detail: string;
}

/** Shown as the run's step `source.<name>`. */
export interface Summary {
  message: string;
  rows?: { read: number; api_calls?: number };
}

/** Paces and counts the calls to an API across all workers. `key` names what the API's limit applies to. */
export interface RateLimits {
  /** Takes the next call if that is due, and is within the month's quota. */
  take(
    key: string,
    intervalMs: number,
    perMonth: number,
  ): Promise<{ isTaken: boolean; isSpent: boolean; waitMs: number }>;
  holdOff(key: string, ms: number): Promise<void>;
}

/** Who defines a source. At the command line, any path may be named; an API caller must stay inside the `roots`. */
export type Origin =
  | { folder: string }
  | { roots: string[]; /** What paths are relative to. By default the first root. */ base?: string | undefined };
