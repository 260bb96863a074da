import type { NodeLineage } from './derive.ts';
import type { LineageNode } from './schemas.ts';

interface StageColumn {
  name: string;
  type?: string | undefined;
  /** As a source spells it. */
  label?: string | undefined;
  files?: string[];
}

/** One table on the way from a source to a destination. The graph and the OpenLineage events are both made of these. */
export interface Stage {
  id: string;
  layer: LineageNode['layer'];
  columns: StageColumn[];
  files?: string[];
  /** Where it is, if that is in another system. */
  address?: { namespace: string; name: string };
  /** Missing where the way starts. */
  lineage?: NodeLineage;
}

/** Of a table in Postgres. */
export function layerOf(table: string): Stage['layer'] {
  return (['bronze', 'silver', 'gold'] as const).find((layer) => table.startsWith(`${layer}.`)) ?? 'external';
}

/** The lineage of a table that copies another. `sources` names, for each column, the one that it copies. */
export function copyOf(table: string, sources: [name: string, source: string][]): NodeLineage {
  return {
    fields: sources.map(([name, column]) => ({ name, origins: [{ role: 'identity', table, column }] })),
    rows: [{ role: 'rows', table }],
    named: [],
  };
}
