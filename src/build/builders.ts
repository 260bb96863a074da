import type { GraphNode } from '../definitions/nodes.ts';
import { remembered } from '../platform/collections.ts';
import { buildNode } from './build-node.ts';
import type { Builder } from './builder.ts';
import type { Input } from './candidate.ts';
import type { Clusters } from './engine/cluster.ts';
import { copyToEngine } from './engine/copy-to-engine.ts';
import { copyToPostgres } from './engine/copy-to-postgres.ts';
import { checkLinkOnEngine } from './engine/link.ts';
import { buildModelOnEngine } from './engine/model.ts';
import { buildTableOnEngine } from './engine/table.ts';
import { checkForeignKey } from './quality/foreign-keys.ts';
import type { Workspace } from './workspace.ts';

/** Gives the builder of each node of one group. */
export function buildersOf(workspace: Workspace, clusters: Clusters): (node: GraphNode) => Builder {
  const copies = new Map<string, Promise<Input>>();
  const postgres: Builder = {
    isLocal: true,
    bring: async (session, id, input) =>
      input.remote
        ? remembered(copies, id, () =>
            copyToPostgres(session, workspace, clusters.get(input.remote!.engine), id, input),
          )
        : input,
    build: buildNode,
    checkLink: (session, link) => checkForeignKey(session, workspace, link),
  };
  return ({ engine }) => {
    if (!engine) return postgres;
    const cluster = clusters.get(engine.name);
    return {
      isLocal: false,
      bring: async (session, id, input, reader) =>
        input.remote ? input : copyToEngine(session, workspace, cluster, { id, input, reader }),
      build: (context, node) =>
        node.layer === 'silver'
          ? buildTableOnEngine(context, cluster, node)
          : buildModelOnEngine(context, cluster, node),
      checkLink: (session, link) => checkLinkOnEngine(session, workspace, cluster, link),
    };
  };
}
