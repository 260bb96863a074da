import type { Cluster, Clusters } from '../../build/engine/cluster.ts';
import { viewsOf } from '../../build/engine/layout.ts';
import { readPublications } from '../../catalog/publications.ts';
import type { Publication } from '../../plan/published.ts';
import { allFinished, groupBy } from '../../platform/collections.ts';
import type { EngineObject } from '../../postgres/generated/client.ts';
import { showVersions, showViews } from './show.ts';

/** A table that another has replaced stays for this long, for the queries that are still reading it. */
const GRACE_MS = 3_600_000;

/**
 * Brings the engines in line with what is published of some nodes, whose locks the caller holds, and drops what their
 * builds have left. If nothing is amiss, no engine is contacted. `isCleanEnd` says that no query can still be running.
 */
export async function syncEngines(
  clusters: Clusters,
  nodes: string[],
  { isCleanEnd = false, now = new Date() } = {},
): Promise<void> {
  if (clusters.names.length === 0) return;
  const { catalog, pool } = clusters.database;
  const objects = await catalog.engineObject.findMany({
    where: { node: { in: nodes }, engine: { in: clusters.names }, environment: null },
  });
  if (objects.length === 0) return;
  const publications = await readPublications(pool);
  for (const [engine, ofEngine] of groupBy(objects, (object) => object.engine)) {
    const cluster = clusters.get(engine);
    await showVersions(cluster);
    const syncs = [...groupBy(ofEngine, ({ node }) => node)].map(([node, own]) => {
      const publication = publications.get(node);
      return syncNode(
        cluster,
        publication?.shape.engine?.name === engine ? publication : undefined,
        own,
        isCleanEnd,
        now,
      );
    });
    await allFinished(syncs);
  }
}

async function syncNode(
  cluster: Cluster,
  publication: Publication | undefined,
  objects: EngineObject[],
  isCleanEnd: boolean,
  now: Date,
): Promise<void> {
  const { node, engine } = objects[0]!;
  const registry = cluster.database.catalog.engineObject;
  if (publication) await showViews(cluster, publication, objects);
  const wanted = publication
    ? [publication.shape.engine!.table, ...Object.values(viewsOf(cluster.spec.catalog, node))]
    : [];
  const others = objects.filter(({ name }) => !wanted.includes(name));
  const isInGrace = ({ kind, shown, retired_at }: EngineObject): boolean =>
    Boolean(publication && kind === 'table' && shown) && now.getTime() - (retired_at ?? now).getTime() < GRACE_MS;
  const retired = others.filter((object) => isInGrace(object) && !object.retired_at).map(({ name }) => name);
  if (retired.length > 0)
    await registry.updateMany({ where: { engine, name: { in: retired } }, data: { retired_at: now } });

  const garbage = others.filter((object) => !isInGrace(object));
  const isWritten = objects.some(({ is_written }) => is_written);
  const stop = async (): Promise<void> => {
    if (!isCleanEnd) await (await cluster.connect(node)).stopOthers();
  };
  if (garbage.length > 0) await stop();
  await allFinished(garbage.map((object) => cluster.drop(object)));
  if (!isWritten) return;
  // A worker that was only frozen may have sent one more write. With its tables gone, it can send no other.
  await stop();
  await registry.updateMany({ where: { engine, node }, data: { is_written: false } });
}
