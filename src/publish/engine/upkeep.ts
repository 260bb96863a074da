import { Clusters } from '../../build/engine/cluster.ts';
import { catalogOf } from '../../build/engine/layout.ts';
import { readDefinitions } from '../../catalog/definitions.ts';
import { publishLock, readPublications } from '../../catalog/publications.ts';
import { allFinished, unique } from '../../platform/collections.ts';
import type { Database } from '../../postgres/database.ts';
import { relation, sql } from '../../sql/sql.ts';
import { showVersions, versionsTable } from './show.ts';
import { syncEngines } from './sync.ts';

const DAY_MS = 24 * 3_600_000;

/** Finishes the publishes that workers left half done, and once a day compacts each table. Never waits for a run. */
export async function keepEngines(database: Database, now: Date, signal?: AbortSignal): Promise<void> {
  const objects = await database.catalog.engineObject.findMany({ where: { environment: null } });
  if (objects.length === 0) return;
  const clusters = new Clusters(database, await readDefinitions(database.catalog), { signal });
  const keep = async (engine: string): Promise<void> => {
    const cluster = clusters.get(engine);
    const own = objects.filter((object) => object.engine === engine);
    await showVersions(cluster);
    for (const node of unique(own.map((object) => object.node)))
      await database.ifUnlocked([publishLock(node)], () => syncEngines(clusters, [node], { now }));

    const due = own.filter(
      ({ kind, shown, retired_at, compacted_at }) =>
        kind === 'table' && shown && !retired_at && now.getTime() - compacted_at.getTime() > DAY_MS,
    );
    for (const { node, name } of due) {
      await database.ifUnlocked([publishLock(node)], async () => {
        const publication = (await readPublications(database.pool)).get(node);
        // Recorded first, so that a failing pass is not repeated at every poll.
        const { count } = await database.catalog.engineObject.updateMany({
          where: { engine, name, compacted_at: { lt: new Date(now.getTime() - DAY_MS) } },
          data: { compacted_at: now, is_written: true },
        });
        if (count === 0 || publication?.shape.engine?.table !== name) return;
        const connection = await cluster.connect(node);
        await connection.write(sql`DELETE FROM ${relation(name)} WHERE _to <= ${BigInt(publication.logged_since)}`);
        await connection.compact(relation(name));
      });
    }
    if (due.length > 0) await (await cluster.connect()).compact(versionsTable(catalogOf(due[0]!.name)));
  };
  await allFinished(clusters.names.map(keep));
}
