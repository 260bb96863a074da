import type { GraphNode } from '../../definitions/nodes.ts';
import { type Connection, type Dialect, selectRow } from '../../engines/engine.ts';
import type { Publication } from '../../plan/published.ts';
import { codeOf, CupelError } from '../../platform/errors.ts';
import type { Column } from '../../sql/column.ts';
import { ident, type Sql, sql } from '../../sql/sql.ts';
import type { Cluster } from './cluster.ts';
import { catalogOf, isSameLayout, type Layout, layoutOf, publishedRows } from './layout.ts';

/** The work on one node's rows. */
export interface Job {
  cluster: Cluster;
  connection: Connection;
  dialect: Dialect;
  node: GraphNode;
  layout: Layout;
}

export async function jobOf(cluster: Cluster, node: GraphNode, layout: Layout): Promise<Job> {
  return { cluster, connection: await cluster.connect(node.id), dialect: cluster.dialect, node, layout };
}

/** The publication, unless its table has been dropped or changed, by hand or since a backup. Then the node is built afresh. */
export async function ifIntact(
  connection: Connection,
  published: Publication | undefined,
): Promise<Publication | undefined> {
  if (!published || published.shape.engine!.isRestored) return undefined;
  const rows = await countPublished(connection, published);
  return rows === published.rows! + published.counts!.quarantined ? published : undefined;
}

/** The publication, unless its table has been dropped. */
export async function ifStored(connection: Connection, published: Publication): Promise<Publication | undefined> {
  return (await countPublished(connection, published)) === undefined ? undefined : published;
}

function countPublished(connection: Connection, published: Publication): Promise<number | undefined> {
  return selectRow<[number]>(connection, sql`SELECT count(*) FROM (${publishedRows(published)}) _rows`).then(
    ([rows]) => rows,
    (error: unknown) => (codeOf(error) === 'not_found' ? undefined : Promise.reject(error)),
  );
}

/** Whether the job's rows can go into the table that is published. */
export function fitsPublished({ cluster, layout }: Job, { shape }: Publication): boolean {
  return catalogOf(shape.engine!.table) === cluster.spec.catalog && isSameLayout(layoutOf(shape), layout);
}

/** The columns as a table on the engine can hold them, each with the SQL for its value. */
export function storable(dialect: Dialect, place: string, columns: Column[], fix: string): (Column & { value: Sql })[] {
  return columns.map(({ name, type: own }) => {
    const type = dialect.storedType(own);
    if (!type)
      throw new CupelError('sql_error', `${place}: The engine cannot store ${name}, which is ${own}, exactly. ${fix}`);
    return { name, type, value: dialect.asStored(ident(name), own, type) };
  });
}
