import type { Publication } from '../plan/published.ts';
import { type Queryable, select, write } from '../postgres/connection.ts';
import { columnList, sql } from '../sql/sql.ts';
import { insertRows } from './insert.ts';

const STORED = [
  'definition',
  'fingerprint',
  'version',
  'logged_since',
  'held_definition',
  'stale',
  'counts',
  'shape',
  'loads',
  'rows',
];

/** A table or view that was dropped by hand counts as never published, so the next run builds it again. */
export async function readPublications(on: Queryable): Promise<Map<string, Publication>> {
  const rows = await select<Publication>(
    on,
    sql`SELECT node, definition, fingerprint, version, logged_since, held_definition, stale, counts, shape, loads, rows::float8 FROM cupel.publications
     WHERE shape ? 'engine' OR to_regclass(format('%I.%I', split_part(node, '.', 1), split_part(node, '.', 2))) IS NOT NULL`,
  );
  return new Map(rows.map((row) => [row.node, row]));
}

export async function savePublications(on: Queryable, run_id: string, publications: Publication[]): Promise<void> {
  const columns = [...STORED, 'run_id'];
  const rows = publications.map((publication) => ({ ...publication, run_id }));
  await write(
    on,
    sql`${insertRows('cupel.publications', ['node', ...columns], rows)} ON CONFLICT (node)
        DO UPDATE SET (${columnList(columns)}, published_at) = (${columnList(columns, sql`excluded`)}, now())`,
  );
}

/** The name of the lock that must be held to publish or drop a node. */
export function publishLock(node: string): string {
  return `publish:${node}`;
}

/** After a restore: has the next run build each node on an engine into a new table. */
export async function doubtEngines(on: Queryable): Promise<void> {
  await write(
    on,
    sql`UPDATE cupel.publications SET fingerprint = '', shape = jsonb_set(shape, '{engine,isRestored}', 'true') WHERE shape ? 'engine'`,
  );
}
