// An engine and Postgres cannot commit together. So the publication in Postgres is the decision, and this makes the
// engine show it. It can be repeated at any time, by any worker.
import type { Cluster } from '../../build/engine/cluster.ts';
import { catalogOf, isValidAt, layoutOf, viewsOf, visibleColumns } from '../../build/engine/layout.ts';
import { STORE_SCHEMA } from '../../definitions/engine.ts';
import type { Publication } from '../../plan/published.ts';
import { allFinished, groupBy } from '../../platform/collections.ts';
import { fingerprint } from '../../platform/hash.ts';
import { select, write } from '../../postgres/connection.ts';
import type { EngineObject } from '../../postgres/generated/client.ts';
import { EMPTY, join, json, qualified, relation, type Sql, sql } from '../../sql/sql.ts';

/** A small table with a row for each publish of each node. The views show each node's latest. */
export function versionsTable(catalog: string): Sql {
  return qualified([catalog, STORE_SCHEMA, 'versions']);
}

/**
 * Shows every version that is published and not yet shown, in one statement, so that a group changes at one instant.
 * It only adds rows, so a statement that comes late or twice changes nothing.
 */
export async function showVersions(cluster: Cluster): Promise<void> {
  const { pool } = cluster.database;
  const due = await select<{ node: string; name: string; version: string; micros: string; shown: string | null }>(
    pool,
    sql`SELECT node, name, version::text, (extract(epoch FROM published_at) * 1e6)::bigint::text AS micros, shown
      FROM cupel.publications JOIN cupel.engine_objects USING (node)
      WHERE engine = ${cluster.name} AND name = shape #>> '{engine,table}' AND shown IS DISTINCT FROM version::text`,
  );
  if (due.length === 0) return;
  const connection = await cluster.connect();
  for (const [catalog, own] of groupBy(due, ({ name }) => catalogOf(name))) {
    const versions = versionsTable(catalog);
    if (own.some(({ shown }) => shown === null)) {
      const create = sql`CREATE TABLE IF NOT EXISTS ${versions} (node varchar, stored_in varchar, version bigint, published bigint)`;
      // The first try fails if another group makes it at the same moment.
      await connection.write(create).catch(() => connection.write(create));
    }
    const rows = own.map(
      ({ node, name, version, micros }) => sql`(${node}, ${name}, ${BigInt(version)}, ${BigInt(micros)})`,
    );
    await connection.write(sql`INSERT INTO ${versions} VALUES ${join(rows)}`);
  }
  await write(
    pool,
    sql`UPDATE cupel.engine_objects SET shown = due.version, shown_at = now() FROM jsonb_to_recordset(${json(due)}) due(name text, version text)
      WHERE engine = ${cluster.name} AND engine_objects.name = due.name`,
  );
}

/** Creates the views of a published node, or replaces those that differ. `objects` are the node's. */
export async function showViews(cluster: Cluster, publication: Publication, objects: EngineObject[]): Promise<void> {
  const { node, shape } = publication;
  const views = Object.entries(viewsOf(catalogOf(shape.engine!.table), node)).map(async ([part, name]) => {
    const statement = viewSql(cluster, publication, name, part === 'quarantine');
    const shown = fingerprint(statement.inlined());
    if (objects.some((object) => object.name === name && object.shown === shown)) return;
    await cluster.create({ name, kind: 'view', node }, statement);
    await cluster.database.catalog.engineObject.updateMany({ where: { engine: cluster.name, name }, data: { shown } });
  });
  await allFinished(views);
}

/**
 * The versions come first: a query fixes each table's snapshot when it first meets the table, and the rows must not be
 * older than the version. After a change of shape, the old view fails until it is replaced, as its rows are out of date.
 */
function viewSql(cluster: Cluster, { node, shape }: Publication, name: string, isQuarantine: boolean): Sql {
  const { dialect } = cluster;
  const { table } = shape.engine!;
  const refusal = dialect.fail(`${node} is changing its columns. Try again in a moment`);
  const comment = isQuarantine ? `The rows that rules keep out of ${node}.` : shape.comment;
  return sql`CREATE OR REPLACE VIEW ${relation(name)} ${comment ? sql`COMMENT ${comment}` : EMPTY} AS
    WITH _shown AS (
      SELECT CASE stored_in WHEN ${table} THEN version ELSE ${refusal} END AS _version FROM (
        SELECT stored_in, version FROM ${versionsTable(catalogOf(table))} WHERE node = ${node} ORDER BY published DESC LIMIT 1) _latest)
    SELECT ${visibleColumns(dialect, layoutOf(shape).columns)} FROM ${relation(table)} _rows, _shown
    WHERE ${isValidAt(sql`_version`)} AND _quarantined = ${isQuarantine}`;
}
