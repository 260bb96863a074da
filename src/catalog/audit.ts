import { type Queryable, write } from '../postgres/connection.ts';
import { insertRows } from './insert.ts';

/** The result of one rule, gate or comparison on one table. Any that `failed` blocks the table's group. */
export interface Check {
  name: string;
  status: 'passed' | 'flagged' | 'failed' | 'overridden';
  failing_rows?: number;
  /** For a failed check: the cause, and what to do next. */
  message?: string;
  samples?: unknown[];
  /** For a gate: the rules whose findings it counted. */
  rules?: string[];
  /** For a default gate that failed: the files that it is about, one a line. */
  gate?: string;
  /** The loads that cause the failure, if the failing rows record their load. */
  loads?: number[];
}

/** Whether the run overrides a failed gate of the table that is being built. */
export type Force = (gate: Pick<Check, 'name' | 'gate' | 'failing_rows'>) => boolean;

/** A change in a table's columns. */
export interface Drift {
  column_name: string | null;
  change: 'added' | 'missing' | 'widened' | 'renamed' | 'retyped' | 'deleted';
  detail: string;
}

export interface Change {
  actor: string;
  action: string;
  kind: string;
  name: string;
  before?: unknown;
  after?: unknown;
}

type OfTable<Entry> = Entry & { table_name: string };

export async function recordChecks(on: Queryable, run_id: string, checks: OfTable<Check>[]): Promise<void> {
  const columns = ['run_id', 'table_name', 'name', 'status', 'failing_rows', 'message', 'gate', 'samples'];
  const rows = checks.map((check) => ({
    ...check,
    run_id,
    // The message has the exact number of more.
    failing_rows: check.failing_rows && Math.min(check.failing_rows, 2 ** 31 - 1),
    samples: check.samples ?? [],
  }));
  if (rows.length > 0) await write(on, insertRows('audit.checks', columns, rows));
}

export async function recordDrift(
  on: Queryable,
  run_id: string,
  drift: OfTable<Drift>[],
  blocked = false,
): Promise<void> {
  const columns = ['run_id', 'blocked', 'table_name', 'column_name', 'change', 'detail'];
  const rows = drift.map((entry) => ({ ...entry, run_id, blocked }));
  if (rows.length > 0) await write(on, insertRows('audit.drift', columns, rows));
}

export async function recordChange(on: Queryable, change: Change): Promise<void> {
  await write(on, insertRows('audit.changes', ['actor', 'action', 'kind', 'name', 'before', 'after'], [change]));
}
