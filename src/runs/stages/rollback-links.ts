import { buildersOf } from '../../build/builders.ts';
import type { Input } from '../../build/candidate.ts';
import { appliedRows } from '../../build/changes/applied.ts';
import type { Clusters } from '../../build/engine/cluster.ts';
import { keepsKeys } from '../../build/quality/foreign-keys.ts';
import type { Workspace } from '../../build/workspace.ts';
import type { Check } from '../../catalog/audit.ts';
import type { GraphNode } from '../../definitions/nodes.ts';
import { foreignKeysIn } from '../../definitions/rules.ts';
import { type Publication, publishedInPlace } from '../../plan/published.ts';
import { remembered } from '../../platform/collections.ts';
import { execute, type Session } from '../../postgres/connection.ts';
import type { Release } from '../../publish/release.ts';
import { relation, sql } from '../../sql/sql.ts';
import { publishedInput } from './baseline.ts';

interface Undoing {
  workspace: Workspace;
  clusters: Clusters;
  nodes: GraphNode[];
  publications: Map<string, Publication>;
  releases: Release[];
}

/** The first blocking reference to or from an engine that a rollback would break. No constraint guards those. */
export async function findBrokenLink(
  session: Session,
  { workspace, clusters, nodes, publications, releases }: Undoing,
): Promise<(Check & { node: string }) | undefined> {
  const builderOf = buildersOf(workspace, clusters);
  const inPlace = nodes.filter((node) => publishedInPlace(node, publications.get(node.id)));
  const changeOf = ({ id }: GraphNode): Release | undefined =>
    releases.find(({ node, before, after }) => node.id === id && after.version !== before!.version);
  const inputs = new Map<string, Promise<Input>>();
  const inputOf = (node: GraphNode): Promise<Input> =>
    remembered(inputs, node.id, async () => {
      const published = publishedInput({ publications }, node);
      const { changes, remote } = changeOf(node) ?? {};
      const table = workspace.pathTo(node.id);
      // Undoing a table without a key has already made its candidate.
      if (changes?.key.length) await execute(session, sql`CREATE VIEW ${relation(table)} AS ${appliedRows(changes)}`);
      return (changes ?? remote) ? { ...published, table, changes, remote: remote?.readable } : published;
    });

  for (const node of inPlace) {
    for (const rule of foreignKeysIn(node.rules)) {
      const other = inPlace.find(({ id }) => id === rule.parent);
      // Two tables that go back together were checked together.
      if (!other || !(node.engine ?? other.engine) || Boolean(changeOf(node)) === Boolean(changeOf(other))) continue;
      const [child, parent] = [await inputOf(node), await inputOf(other)];
      const link = { node, rule, child, parent, wasChecked: true, bothNew: false };
      if (!changeOf(node) && keepsKeys(link)) continue;
      const builder = builderOf(node);
      const brought = await builder.bring(session, other.id, parent, node);
      const check = await builder.checkLink(session, { ...link, parent: brought });
      if (check.status === 'failed') return { ...check, node: node.id };
    }
  }
  return undefined;
}
