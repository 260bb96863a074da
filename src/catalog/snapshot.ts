import type { Definitions } from '../definitions/definitions.ts';
import { buildGraph, type Graph } from '../definitions/graph.ts';
import type { StreamKnowledge } from '../definitions/silver-nodes.ts';
import { engineKindOf } from '../engines/registry.ts';
import type { Catalog } from '../postgres/database.ts';
import { isOneStream } from '../sources/registry.ts';
import { readDeclarations, readDefinitions } from './definitions.ts';

/** The definitions as they stood at one moment. */
export interface Snapshot {
  definitions: Definitions;
  graph: Graph;
}

/** What a graph needs to know of the kinds of sources and engines. */
export const KIND_KNOWLEDGE: Pick<StreamKnowledge, 'isOneStream' | 'readerOf'> = {
  isOneStream,
  readerOf: (spec) => engineKindOf(spec).dialect,
};

// Parsing every model again would be most of the cost of a run in which nothing changed.
let latest: { from: string; graph: Graph } | undefined;

export async function readSnapshot(catalog: Catalog): Promise<Snapshot> {
  const [definitions, streams] = await Promise.all([readDefinitions(catalog), readStreams(catalog)]);
  const from = JSON.stringify([Object.values(definitions).map((byName) => [...byName.values()]), streams]);
  if (latest?.from !== from) latest = { from, graph: buildGraph(definitions, streams) };
  return { definitions, graph: latest.graph };
}

export async function readStreams(catalog: Catalog): Promise<StreamKnowledge> {
  const [stored, declarations] = await Promise.all([
    catalog.stream.findMany({ orderBy: { table_name: 'asc' } }),
    readDeclarations(catalog),
  ]);
  return { stored, declarations, ...KIND_KNOWLEDGE };
}
