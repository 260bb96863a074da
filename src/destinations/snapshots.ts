// Gives a delivery a table's rows and changes in Postgres, wherever the table is kept.
import { randomBytes } from 'node:crypto';
import type { Clusters } from '../build/engine/cluster.ts';
import { copyRows, postgresColumns } from '../build/engine/copy-to-postgres.ts';
import { layoutOf, publishedRemote, visibleColumns } from '../build/engine/layout.ts';
import type { Publication } from '../plan/published.ts';
import { execute, type Session } from '../postgres/connection.ts';
import { keysChangedSince } from '../publish/change-log.ts';
import type { Column } from '../sql/column.ts';
import { columnList, relation, type Sql, sql } from '../sql/sql.ts';
import type { TableSnapshot } from './destination.ts';

type Rows = Pick<TableSnapshot, 'publication' | 'allRows' | 'changes'>;

/** `since` is the version that the destination holds, or why it is to get every row. Call it inside a transaction. */
export function rowsToDeliver(
  session: Session,
  clusters: Clusters,
  publication: Publication,
  since: { version: string } | { whyUnknown: string },
): Rows {
  const { node, shape, logged_since } = publication;
  const rows = shape.engine ? onEngine(session, clusters, publication) : undefined;
  const all = { publication: rows?.publication ?? publication, allRows: rows?.allRows ?? (async () => relation(node)) };
  if ('whyUnknown' in since) return { ...all, changes: since };
  if (BigInt(since.version) < BigInt(logged_since))
    return { ...all, changes: { whyUnknown: 'The change log does not reach back to the last delivery.' } };
  const inPostgres = async (): Promise<{ keys: Sql; rows: Sql }> => ({
    keys: keysChangedSince(publication, since.version),
    rows: relation(node),
  });
  return { ...all, changes: { read: rows ? () => rows.changedSince(since.version) : inPostgres } };
}

/** Only the rows that are asked for are copied, into temporary tables. */
function onEngine(
  session: Session,
  clusters: Clusters,
  publication: Publication,
): Omit<Rows, 'changes'> & { changedSince(version: string): Promise<{ keys: Sql; rows: Sql }> } {
  const { node, shape, version } = publication;
  const cluster = clusters.get(shape.engine!.name);
  const { dialect } = cluster;
  const copy = async (columns: Column[], query: Sql): Promise<Sql> => {
    const table = `pg_temp.delivery_${randomBytes(6).toString('hex')}`;
    await execute(session, sql`CREATE TABLE ${relation(table)} (${postgresColumns(cluster, columns)}) ON COMMIT DROP`);
    await copyRows(session, cluster, { id: node, table, columns }, query);
    await execute(session, sql`ANALYZE ${relation(table)}`);
    return relation(table);
  };
  const { columns, key } = layoutOf(shape);
  const { rows } = publishedRemote(publication);
  const copyWhere = (condition: Sql): Promise<Sql> =>
    copy(shape.columns, sql`SELECT ${visibleColumns(dialect, columns)} FROM (${rows}) _now WHERE ${condition}`);
  return {
    publication: {
      ...publication,
      shape: { ...shape, columns: shape.columns.map(({ name, type }) => ({ name, type: dialect.postgresType(type) })) },
    },
    allRows: () => copyWhere(sql`true`),
    async changedSince(known) {
      const [from, to] = [BigInt(known), BigInt(version)];
      const keys = sql`SELECT DISTINCT ${columnList(key)} FROM ${relation(shape.engine!.table)} WHERE NOT _quarantined
        AND ((_from > ${from} AND _from <= ${to}) OR (_to > ${from} AND _to <= ${to}))`;
      return {
        keys: sql`TABLE ${await copy(
          columns.filter(({ name }) => key.includes(name)),
          keys,
        )}`,
        rows: await copyWhere(sql`_from > ${from}`),
      };
    },
  };
}
