// A source on an engine lands nothing, as its tables are built there. This only looks at it.
import { Clusters } from '../build/engine/cluster.ts';
import { readDefinitions } from '../catalog/definitions.ts';
import type { Definitions } from '../definitions/definitions.ts';
import { type EngineSourceSpec, placementOf, tablePath } from '../definitions/engine.ts';
import type { Connection } from '../engines/engine.ts';
import { allFinished } from '../platform/collections.ts';
import { CupelError } from '../platform/errors.ts';
import type { Database } from '../postgres/database.ts';
import type { Column } from '../sql/column.ts';
import { qualified, sql } from '../sql/sql.ts';

interface Look {
  database: Database;
  /** By default, the stored ones. */
  definitions?: Definitions | undefined;
  signal?: AbortSignal;
}

/** By stream, the id of its table's snapshot, or null if the table has none. */
export function readSnapshots(
  look: Look,
  spec: EngineSourceSpec,
): Promise<[stream: string, snapshot: string | null][]> {
  return ofEachStream(look, spec, async (connection, table) => (await connection.snapshotOf(table)) ?? null);
}

export function readColumns(look: Look, spec: EngineSourceSpec): Promise<[stream: string, columns: Column[]][]> {
  return ofEachStream(look, spec, (connection, table) => connection.columnsOf(sql`SELECT * FROM ${qualified(table)}`));
}

async function ofEachStream<Found>(
  { database, definitions, signal }: Look,
  { engine, streams }: EngineSourceSpec,
  find: (connection: Connection, table: string[]) => Promise<Found>,
): Promise<[string, Found][]> {
  const cluster = new Clusters(database, definitions ?? (await readDefinitions(database.catalog)), { signal }).get(
    engine,
  );
  const connection = await cluster.connect();
  return allFinished(
    Object.entries(streams).map(async ([stream, { table }]): Promise<[string, Found]> => {
      const barred = placementOf(engine, cluster.spec, cluster.dialect).whyBarred(tablePath(table));
      if (barred) throw new CupelError('invalid_definition', `${table}: ${barred}`);
      return [stream, await find(connection, tablePath(table))];
    }),
  );
}
