import type { TObject } from 'typebox';
import type { DestinationSpec } from '../definitions/destination.ts';
import type { Publication } from '../plan/published.ts';
import { CupelError } from '../platform/errors.ts';
import type { Session } from '../postgres/connection.ts';
import type { Column } from '../sql/column.ts';
import type { Sql } from '../sql/sql.ts';

/** A published table and its change log, as they stood at one moment. */
export interface TableSnapshot {
  session: Session;
  publication: Publication;
  /** Gives a table with all its rows. */
  allRows: () => Promise<Sql>;
  /** Gives a query for the keys that changed since the destination's version, and a table with their rows. Or why every row must be sent. */
  changes: { read(): Promise<{ keys: Sql; rows: Sql }> } | { whyUnknown: string };
  /** The columns that the destination was last given. */
  deliveredColumns: Column[];
}

export interface DeliveredTable {
  /** Its name in the destination. */
  table: string;
  /** A permanent id that is unique to this table. */
  id: string;
}

/** One attempt to update tables of a destination, all at one instant. No other attempt writes to them meanwhile. */
export interface Delivery {
  tables: DeliveredTable[];
  /** The notes that unfinished attempts passed to `begin`. Their last writes may have happened, or may still happen. */
  unfinished: string[];
  signal: AbortSignal;
  /** Gives all `tables` from one snapshot. That blocks column changes, so `work` must not wait for the destination. */
  read<Result>(work: (snapshots: TableSnapshot[]) => Promise<Result>): Promise<Result>;
  /** Call it before changing any table. If the attempt then fails, the `reloaded` ids are sent in full again. */
  begin(note: string, reloaded: string[]): Promise<void>;
  /** Throws if another attempt may have taken over. */
  confirm(): Promise<void>;
}

/** An error, with the table at which the delivery failed. */
export class TableError extends CupelError {
  readonly table: string;

  constructor(table: string, cause: CupelError) {
    super(cause.code, cause.message, { cause });
    this.table = table;
  }
}

/** Runs `work` for one table after another, and tags an error with its table. */
export async function eachTable<Table extends DeliveredTable, Result>(
  tables: Table[],
  work: (table: Table, index: number) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const [index, one] of tables.entries()) {
    try {
      results.push(await work(one, index));
    } catch (error) {
      throw error instanceof CupelError ? new TableError(one.table, error) : error;
    }
  }
  return results;
}

export interface Receipt {
  method: 'incremental' | 'full';
  reason: string;
  /** `out` is how many rows were sent. */
  rows: { out: number; inserted: number; updated?: number; deleted?: number };
  message?: string | undefined;
}

/** What one kind of destination implements. Specs have their secrets filled in, except in `validate`. */
export interface DestinationKind<Spec extends DestinationSpec = DestinationSpec> {
  schema: TObject;
  /** Throws for what the schema cannot express, before a definition is stored. */
  validate?(spec: Spec): void;
  /** Tests the connection. Returns a message for the user, or throws. */
  test(spec: Spec): Promise<string>;
  /** For a kind that has `deliver` among its settings. */
  tables?: {
    /** Equal for two specs exactly when they mean the same table. */
    addressOf(spec: Spec, table: string): string[];
    /** Returns a receipt for each of the delivery's tables, in their order. */
    deliver(spec: Spec, delivery: Delivery): Promise<Receipt[]>;
  };
}
