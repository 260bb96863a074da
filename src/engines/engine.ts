// All that one kind of cluster implements. build/engine/ and publish/engine/ do the rest, in standard SQL.
import type { TObject } from 'typebox';
import type { EngineSpec, SqlReader } from '../definitions/engine.ts';
import type { Column } from '../sql/column.ts';
import type { Sql } from '../sql/sql.ts';

export interface EngineKind<Spec extends EngineSpec = EngineSpec> {
  schema: TObject;
  /** Throws for what the schema cannot express, before a definition is stored. */
  validate?(spec: Spec): void;
  dialect: Dialect;
  /** The cluster's namespace in OpenLineage, unless its address is a secret. */
  namespaceOf(spec: Spec): string | undefined;
  /** `spec` has its secrets filled in. When `signal` fires, the queries that are running stop on the cluster too. */
  connect(spec: Spec, options: { signal?: AbortSignal | undefined; label?: string }): Connection;
}

/** Statements come from the `sql` template. Never use `literal` for text in them: it escapes as Postgres does. */
export interface Connection {
  /** The rows, as they arrive. Only text, booleans and counts come through exactly, so select the rest `asText`. */
  pages(query: Sql): AsyncIterable<unknown[][]>;
  /** Returns how many rows the statement wrote. */
  write(statement: Sql): Promise<number>;
  columnsOf(query: Sql): Promise<Column[]>;
  /** An id that changes whenever the table's rows do, if the table has one. */
  snapshotOf(table: string[]): Promise<string | undefined>;
  /** Returns once no other query with this connection's label is running. */
  stopOthers(): Promise<void>;
  /** Merges a table's small files, and removes those that no recent snapshot needs. */
  compact(table: Sql): Promise<void>;
  /** Such as "Trino 434 with 3 nodes". */
  describe(): Promise<string>;
}

/** What standard SQL cannot say. Types are named as the engine prints them. */
export interface Dialect extends SqlReader {
  /** A user's query, with `rowsOf` each silver or gold table in place of its name. */
  withInputs(text: string, rowsOf: (id: string) => Sql): Sql;
  atSnapshot(table: string[], snapshot: string): Sql;
  /** The type that a table on the engine needs to hold this one exactly, if it can. */
  storedType(type: string): string | undefined;
  /** A value as its `storedType`. */
  asStored(value: Sql, from: string, to: string): Sql;
  /** A number as one whose sum is exact. A float keeps the digits that a cast to numeric in Postgres would. */
  summable(value: Sql, type: string): Sql;
  /** The type for a column that is declared with `type`, by its name in Postgres, and read from one of type `from`. */
  declaredType(type: string, from: string): string | undefined;
  /** NULL where the value is `isBlank`, or where it would not come through whole. */
  exactCast(value: Sql, from: string, to: string): { cast: Sql; isBlank: Sql };
  /** Text that `fromText` reads back, as does Postgres for its `postgresType`. Lists and records are JSON. */
  asText(value: Sql, type: string): Sql;
  fromText(text: Sql, type: string): Sql;
  postgresType(type: string): string;
  /** A JSON list of these texts, as text. */
  jsonList(texts: Sql[]): Sql;
  /** A list of the words in a text that has a comma before each. NULL gives an empty list. */
  wordList(text: Sql): Sql;
  /** A user's expression, in which `value` stands for `cell`. */
  withValue(cell: Sql, expression: Sql): Sql;
  /** An expression that fails the query. */
  fail(message: string): Sql;
}

/** Runs a query that yields few rows. */
export async function selectRows<Row extends unknown[]>(connection: Connection, query: Sql): Promise<Row[]> {
  const rows: unknown[][] = [];
  for await (const page of connection.pages(query)) for (const row of page) rows.push(row);
  return rows as Row[];
}

/** For a query that always yields one row. */
export async function selectRow<Row extends unknown[]>(connection: Connection, query: Sql): Promise<Row> {
  return (await selectRows<Row>(connection, query))[0]!;
}
