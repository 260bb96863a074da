import { CupelError } from '../../platform/errors.ts';
import { columnList, join, type Sql, sql } from '../../sql/sql.ts';
import type { TableSnapshot } from '../destination.ts';
import { canHold, isOwnType, measure, type MappedColumn, mapColumns, typeFor } from './columns.ts';
import { writeFiles } from './files.ts';
import { OWNER } from './names.ts';
import type { RemoteTable } from './table.ts';

/** The rows to send for one table. They are in CSV files, where the first field says whether the row is a deletion. */
export interface Batch {
  /** With the type that each has, or will have, in Snowflake. */
  columns: { name: string; type: string }[];
  /** Empty if rows cannot be matched. */
  key: string[];
  /** Whether it holds every row, rather than the changed ones. */
  isFull: boolean;
  /** Why it is full, or is not. */
  reason: string;
  /** The columns whose type must change, for which the table must be recreated. */
  retyped: string[];
  /** The columns that an earlier delivery filled and that the published table no longer has. */
  removed: string[];
  rows: number;
  /** How many rows the table has in all. */
  total: number;
}

/** Writes the changed rows into `folder` where that is enough, and otherwise all. */
export async function prepareBatch(
  { session, publication, allRows, changes, deliveredColumns }: TableSnapshot,
  remote: RemoteTable,
  folder: string,
): Promise<Batch> {
  const { node, shape } = publication;
  const unmeasured = mapColumns(shape.columns);
  const keyColumns = unmeasured.filter(({ original }) => shape.key.includes(original.name));
  // A view's key is not enforced, and JSON values that are equal in Postgres may differ in Snowflake.
  const isMatchable = shape.kind === 'table' && keyColumns.every(({ family }) => family !== 'VARIANT');
  const key = isMatchable ? keyColumns.map(({ name }) => name) : [];
  const isAdopted = remote.ownership === 'adopted';
  if (isAdopted && key.length === 0) {
    throw new CupelError(
      'undeliverable',
      `${node} can be merged into ${remote.label} only if it is a table with a key that is not JSON. Make it one, or set if_exists to replace.`,
    );
  }
  const removed = mapColumns(deliveredColumns)
    .map(({ name }) => name)
    .filter((name) => remote.types.has(name) && !unmeasured.some((column) => column.name === name));
  const holds = (column: MappedColumn): boolean => {
    const type = remote.types.get(column.name);
    return type !== undefined && (isAdopted ? canHold : isOwnType)(type, column);
  };

  const write = async (columns: MappedColumn[], from: Sql, whyFull?: string): Promise<Batch> => {
    const isFull = whyFull !== undefined;
    const retyped = columns.filter((column) => remote.types.has(column.name) && !holds(column));
    if (isAdopted && retyped[0]) {
      const [column] = retyped;
      throw new CupelError(
        'undeliverable',
        `The column ${column.name} of ${remote.label} is ${remote.types.get(column.name)}, which cannot hold the values of ${node}.${column.original.name} exactly. Make it ${typeFor(column)}, or set if_exists to replace.`,
      );
    }
    const fields = join(columns.map(({ field }) => field));
    const isDeleted = isFull ? sql`false` : sql`_now.ctid IS NULL`;
    const rows = await writeFiles(session, sql`SELECT ${isDeleted}, ${fields} FROM ${from}`, folder);
    return {
      columns: columns.map((column) => ({
        name: column.name,
        type: holds(column) ? remote.types.get(column.name)! : typeFor(column),
      })),
      key,
      isFull,
      reason: whyFull ?? 'Only the rows that changed since the last delivery are sent.',
      retyped: retyped.map(({ name }) => name),
      removed,
      rows,
      total: isFull ? rows : publication.rows!,
    };
  };

  const writeAll = async (why: string): Promise<Batch> => {
    const table = await allRows();
    return write(await measure(session, node, unmeasured, table), table, why);
  };

  if ('whyUnknown' in changes) return writeAll(changes.whyUnknown);
  // An interval is sent as text, so "1 day" and "24:00:00" are one key in Postgres and two in Snowflake.
  if (key.length === 0 || keyColumns.some(({ original }) => original.type.startsWith('interval')))
    return writeAll('It has no key by which Snowflake can match its rows.');
  if (isAdopted && !remote.types.has(OWNER))
    return writeAll('The adopted table does not yet mark the rows that are Cupel’s.');
  const { keys, rows } = await changes.read();
  const changed = sql`(${keys}) _keys LEFT JOIN ${rows} _now USING (${columnList(shape.key)})`;
  // An undeliverable value may be only the key of a deleted row, which a full batch does not contain.
  const columns = await measure(session, node, unmeasured, changed).catch((error: unknown) =>
    error instanceof CupelError ? undefined : Promise.reject(error),
  );
  return columns?.every(holds)
    ? write(columns, changed)
    : writeAll('The changed rows do not fit the columns in Snowflake.');
}
