import type { TObject } from 'typebox';
import type { DestinationSpec } from '../definitions/destination.ts';
import type { Session } from '../platform/connection.ts';
import type { Publication } from '../warehouse/publications.ts';

/** A published table and its change log, as they stood at one moment. */
export interface TableSnapshot {
  session: Session;
  publication: Publication;
  /** SQL for the keys that changed since the version the destination holds. Missing if only a reload will do. */
  changedKeys: string | undefined;
}

/** One attempt at bringing one table of a destination up to date. No other runs for that table meanwhile. */
export interface Delivery {
  table: string;
  /** The same in every delivery to this table, and in no other. */
  id: string;
  /** What an attempt that did not finish gave to `begin`. Its last write may have happened, or may yet. */
  unfinished: string | undefined;
  signal: AbortSignal;
  /** The snapshot holds up changes of the table's shape, so `work` must not wait for the destination. */
  read<Result>(work: (snapshot: TableSnapshot) => Promise<Result>): Promise<Result>;
  /** Called before the table is touched. Once a `reload` has begun, only a reload can follow it. */
  begin(note: string, options: { reload: boolean }): Promise<void>;
}

export interface Receipt {
  /** Of the snapshot that the table now equals. */
  version: string;
  /** `out` is how many rows were sent. */
  rows: { out: number; inserted: number; updated?: number; deleted?: number };
  message?: string | undefined;
}

/** All that is particular to one kind of destination. Specs come with their secrets filled in, except to `admit`. */
export interface DestinationKind<Spec extends DestinationSpec = DestinationSpec> {
  schema: TObject;
  /** Throws for what the schema cannot express, before a definition is stored. */
  admit?(spec: Spec): void;
  /** Says what it reached, or throws. */
  test(spec: Spec): Promise<string>;
  /** For a kind that has `deliver` among its settings. */
  tables?: {
    /** Equal for two specs exactly when they mean the same table. */
    addressOf(spec: Spec, table: string): string[];
    deliver(spec: Spec, delivery: Delivery): Promise<Receipt>;
  };
}
