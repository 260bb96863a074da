import type { Catalog } from '../platform/database.ts';
import { buildGraph, type Graph } from './graph.ts';
import { type Definitions, readDefinitions } from './store.ts';

/** The definitions as they stood at one moment. */
export interface Snapshot {
  definitions: Definitions;
  graph: Graph;
}

// Parsing every model again would be most of the cost of a run in which nothing changed.
let latest: { from: string; graph: Graph } | undefined;

export async function readSnapshot(catalog: Catalog): Promise<Snapshot> {
  const [definitions, stored] = await Promise.all([
    readDefinitions(catalog),
    catalog.stream.findMany({ orderBy: { table_name: 'asc' } }),
  ]);
  const from = JSON.stringify([Object.values(definitions).map((byName) => [...byName.values()]), stored]);
  if (latest?.from !== from) latest = { from, graph: buildGraph(definitions, { stored }) };
  return { definitions, graph: latest.graph };
}
