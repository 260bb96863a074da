import type { GraphNode } from '../definitions/nodes.ts';
import type { Load } from '../plan/loads.ts';
import type { Build, BuildContext } from './candidate.ts';
import { compareTables } from './changes/compare.ts';
import { buildModel } from './gold/build.ts';
import { buildHistory } from './history/build.ts';
import { buildTable } from './silver/build.ts';

/** Builds and checks the next version of a node in Postgres and, if it passes, compares it with the published one. */
export async function buildNode(context: BuildContext, node: GraphNode, loads: Load[]): Promise<Build> {
  const { session, workspace, published } = context;
  const build = await (node.layer === 'silver'
    ? buildTable(context, node, loads)
    : node.historyOf
      ? buildHistory(context, node, node.historyOf)
      : buildModel(context, node));
  const { shape, changes, checks } = build;
  const hasFailed = checks.some(({ status }) => status === 'failed');
  if (changes || hasFailed || shape?.kind !== 'table' || published?.shape.kind !== 'table') return build;
  return { ...build, changes: await compareTables(session, workspace, published, shape) };
}
