import type { Snapshot } from '../../catalog/snapshot.ts';
import type { Session } from '../../postgres/connection.ts';
import type { Database } from '../../postgres/database.ts';

/** Definitions to try out, and where. `database` is missing while the catalog does not exist. */
export interface Trial extends Snapshot {
  session: Session;
  database: Database | undefined;
}

export interface KnownColumn {
  name: string;
  /** Missing if nothing tells. */
  type: string | undefined;
  /** The type is what the data has had so far, and other data may widen it. */
  isInferred?: boolean;
}

/** What is known of a table's columns without building it. Service columns are left out. */
export interface Known {
  columns: KnownColumn[];
  /** Whether it has no other columns. */
  isComplete: boolean;
  /** Whether a run would give the columns these very types. */
  hasSureTypes: boolean;
}

export const UNKNOWN: Known = { columns: [], isComplete: false, hasSureTypes: false };
