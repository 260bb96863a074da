import { unique } from '../platform/collections.ts';
import type { Database } from '../platform/database.ts';
import { readPublications } from '../warehouse/publications.ts';
import { deliveryStages } from './deliveries.ts';
import { columnGraph } from './graph.ts';
import type { Lineage, LineageRequest } from './schemas.ts';
import { externalStages, landingStages, publishedStages } from './stages.ts';
import { walk } from './walk.ts';

/** Where a published table or column comes from, or where it goes. */
export async function readLineage({ pool, catalog }: Database, request: LineageRequest): Promise<Lineage> {
  const publications = [...(await readPublications(pool)).values()].toSorted((a, b) => (a.node < b.node ? -1 : 1));
  const shapes = new Map(publications.map(({ node, shape }) => [node, shape]));
  const landings = await landingStages(pool, unique(publications.flatMap(({ loads }) => loads)));
  const stages = [
    ...landings.flatMap(({ source, bronze }) => [source, bronze]),
    ...(await publishedStages(pool, shapes)),
    ...externalStages(shapes.values()),
    ...(await deliveryStages(catalog, shapes)),
  ];
  return walk(columnGraph(stages), request);
}
