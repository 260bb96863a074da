import type { EngineResult } from '../../build/candidate.ts';
import type { Cluster } from '../../build/engine/cluster.ts';
import { FOREVER, storedColumns, versionsOf, viewsOf } from '../../build/engine/layout.ts';
import { selectRow } from '../../engines/engine.ts';
import { allFinished } from '../../platform/collections.ts';
import { codeOf, CupelError } from '../../platform/errors.ts';
import { columnList, relation, sql } from '../../sql/sql.ts';
import type { Release } from '../release.ts';

/** Writes the changed rows into the tables on engines, under their new version, which no reader is shown yet. */
export async function writeToEngines(releases: Release[]): Promise<void> {
  await requireFreeViews(releases);
  await allFinished(
    releases.flatMap((release) =>
      release.remote?.changes && release.after.version !== release.before!.version
        ? [writeChanges(release, release.remote)]
        : [],
    ),
  );
}

/** Refuses if the name of a new view is taken. */
export async function requireFreeViews(releases: Release[]): Promise<void> {
  for (const { node, before, remote } of releases) {
    if (!remote || before?.shape.engine?.table === remote.table) continue;
    const { cluster } = remote.job;
    for (const name of Object.values(viewsOf(cluster.spec.catalog, node.id))) await requireFree(cluster, name);
  }
}

export async function requireFree(cluster: Cluster, name: string): Promise<void> {
  if (await cluster.database.catalog.engineObject.findFirst({ where: { engine: cluster.name, name } })) return;
  const isTaken = await (await cluster.connect()).columnsOf(sql`SELECT 1 FROM ${relation(name)}`).then(
    () => true,
    (error: unknown) => (codeOf(error) === 'not_found' ? false : Promise.reject(error)),
  );
  if (isTaken)
    throw new CupelError(
      'shape_conflict',
      `${name} exists, and Cupel did not create it. Rename or drop it, then run again.`,
    );
}

async function writeChanges({ before, after }: Release, { job, table: name, changes }: EngineResult): Promise<void> {
  const { cluster, connection, layout } = job;
  const [table, published] = [relation(name), BigInt(before!.version)];
  await cluster.database.catalog.engineObject.updateMany({
    where: { engine: cluster.name, name },
    data: { is_written: true },
  });
  // The rows of a version that was never published would surface with this one.
  const wasClosed = sql`_to > ${published} AND _to < ${FOREVER}`;
  const [strays] = await selectRow<[number]>(
    connection,
    // With an OR, the engine could skip no file.
    sql`SELECT (SELECT count(*) FROM ${table} WHERE _from > ${published}) + (SELECT count(*) FROM ${table} WHERE ${wasClosed})`,
  );
  const columns = columnList(storedColumns(layout));
  // Each statement reads the changes, so it fails once a worker that took the run over has dropped those.
  const isCurrent = sql`EXISTS (SELECT 1 FROM ${relation(changes!.table)})`;
  const undoing = [
    sql`DELETE FROM ${table} WHERE _from > ${published} AND ${isCurrent}`,
    sql`UPDATE ${table} SET _to = ${FOREVER} WHERE ${wasClosed} AND ${isCurrent}`,
  ];
  const statements = [
    ...(strays > 0 ? undoing : []),
    ...changes!.closings.map(
      ({ among, goes }) =>
        sql`UPDATE ${table} SET _to = ${BigInt(after.version)} WHERE _to = ${FOREVER} AND ${among} AND ${goes(name.split('.')[2]!)}`,
    ),
    sql`INSERT INTO ${table} (${columns}, _from, _to) SELECT ${columns}, ${versionsOf(after.version)} FROM (${changes!.written}) _rows`,
  ];
  for (const statement of statements) {
    await cluster.confirm();
    await connection.write(statement);
  }
}
