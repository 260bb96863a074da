import { readPublications } from '../catalog/publications.ts';
import { dataColumns, FLAGS } from '../definitions/service-columns.ts';
import type { LoadColumn } from '../plan/loads.ts';
import type { Shape } from '../plan/published.ts';
import { listOf } from '../platform/collections.ts';
import { codeOf, CupelError, messageOf } from '../platform/errors.ts';
import { count, suggestion } from '../platform/wording.ts';
import { type Queryable, select } from '../postgres/connection.ts';
import { ident, join, relation, type Sql, sql } from '../sql/sql.ts';
import type { Provenance, ProvenanceRequest } from './schemas.ts';

const DATA_EXCEPTION = '22';

type Cells = (string | null)[];

interface Found extends Pick<
  Provenance,
  'flags' | 'source' | 'stream' | 'load_id' | 'file' | 'sha256' | 'line' | 'run_id'
> {
  cells: Cells;
  columns: LoadColumn[];
  loaded_at: Date;
  published_at: Date | null;
}

/** Where the silver row with this key came from. */
export async function readProvenance(on: Queryable, request: ProvenanceRequest): Promise<Provenance> {
  const { table } = request;
  const key = listOf(request.key);
  const shape = await keyedShape(on, table, key.length);
  const names = dataColumns(shape.columns);
  const matches = shape.key.map((column, index) => sql`${ident(column)} = ${key[index]}`);
  const [found] = await select<Found>(
    on,
    sql`SELECT _row.*, source, stream, file, sha256, columns, loaded_at, first.run_id, first.published_at
     FROM (SELECT ${textOf(names)} AS cells, ${ident(FLAGS)} AS flags, _load_id AS load_id, _line AS line FROM ${relation(table)}
           WHERE ${join(matches, ' AND ')}) _row
     JOIN audit.loads ON id = load_id
     LEFT JOIN LATERAL (SELECT run_id, published_at FROM cupel.publication_log
                        WHERE node = ${table} AND load_id = ANY(new_loads) ORDER BY id LIMIT 1) first ON true`,
  ).catch((error: unknown) => {
    if (!codeOf(error)?.startsWith(DATA_EXCEPTION)) throw error;
    throw new CupelError('invalid_request', `key: It does not fit (${shape.key.join(', ')}): ${messageOf(error)}.`);
  });
  if (!found) {
    throw new CupelError(
      'not_found',
      `${table} has no row with the key (${key.join(', ')}). One that was set aside is in /v1/audit/quarantine?table_name=${table}.`,
    );
  }
  const { cells, columns, loaded_at, published_at, ...facts } = found;
  return {
    table,
    row: Object.fromEntries(names.map((name, index) => [name, cells[index] ?? null])),
    ...facts,
    raw: await rawCells(on, shape.stream!, columns, facts),
    loaded_at: loaded_at.toISOString(),
    published_at: published_at?.toISOString() ?? null,
  };
}

async function keyedShape(on: Queryable, table: string, given: number): Promise<Shape> {
  const publications = await readPublications(on);
  const shape = publications.get(table)?.shape;
  if (!shape) {
    const silver = [...publications.values()].filter((other) => other.shape.stream).map(({ node }) => node);
    throw new CupelError('not_found', `No silver table "${table}" has been published. ${suggestion(table, silver)}`);
  }
  const refuse = (message: string): never => {
    throw new CupelError('invalid_request', message);
  };
  if (shape.engine)
    refuse(
      `table: ${table} is on the engine ${shape.engine.name}, and has no loads. /v1/lineage?node=${table} shows what it is read from.`,
    );
  if (!shape.stream)
    refuse(`table: The rows of ${table} are computed, not loaded. /v1/lineage?node=${table} shows its silver tables.`);
  if (shape.key.length === 0)
    refuse(`table: ${table} has no key. Give it one, or look up a row’s _load_id and _line in ${shape.stream}.`);
  if (shape.key.length !== given)
    refuse(`key: The key of ${table} is (${shape.key.join(', ')}), so give ${count(shape.key.length, 'value')}.`);
  return shape;
}

async function rawCells(
  on: Queryable,
  bronze: string,
  columns: LoadColumn[],
  { load_id, line }: Pick<Found, 'load_id' | 'line'>,
): Promise<Provenance['raw']> {
  const [row] = await select<{ cells: Cells }>(
    on,
    sql`SELECT ${textOf(columns.map(({ name }) => name))} AS cells FROM ${relation(bronze)}
     WHERE _load_id = ${load_id} AND _line = ${line} LIMIT 1`,
  );
  if (!row) return null;
  return columns.map(({ name, label }, index) => ({ field: label, column: name, value: row.cells[index] ?? null }));
}

function textOf(columns: string[]): Sql {
  return sql`ARRAY[${join(columns.map((column) => sql`${ident(column)}::text`))}]::text[]`;
}
