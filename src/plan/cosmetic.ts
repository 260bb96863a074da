// An edit that cannot change a node's rows, such as of its description or the layout of its SQL, rebuilds nothing.
import type { GraphNode } from '../definitions/nodes.ts';
import { fingerprint } from '../platform/hash.ts';
import { withoutLocations } from '../sql/analyze.ts';
import { fingerprintOf, isInStep } from './fingerprint.ts';
import type { Publication } from './published.ts';

/** A hash of the part of a definition that decides the node's rows and checks. */
export function logicOf(node: GraphNode): string {
  const query = node.layer === 'gold' ? node.query : undefined;
  const sql = query && (node.engine ? query.text : withoutLocations(query.statement));
  return fingerprint({
    ...node.spec,
    sql,
    place: node.place,
    description: undefined,
    stale_after: undefined,
    history: undefined,
    tests: undefined,
  });
}

/** For each node with only such an edit: its publication as if it had been built from the new definition. */
export function cosmeticEdits(nodes: GraphNode[], publications: Map<string, Publication>): Publication[] {
  return nodes.flatMap((node) => {
    const published = publications.get(node.id);
    if (!published || published.definition === node.definition || !hasSameLogic(node, published)) return [];
    const { definition, loads, shape } = published;
    const versions = node.inputs.map((id) => publications.get(id)?.version ?? '');
    const wasCurrent = isInStep({ ...node, definition }, publications);
    const derivation = node.layer === 'gold' ? { ...shape.derivation, sql: node.query.text } : shape.derivation;
    return {
      ...published,
      definition: node.definition,
      fingerprint: wasCurrent ? fingerprintOf(node, versions, loads) : published.fingerprint,
      shape: { ...shape, comment: node.spec.description, logic: logicOf(node), derivation },
    };
  });
}

export function hasSameLogic(node: GraphNode, { definition, shape }: Publication): boolean {
  // What 0.1.0 published has no `logic`, but its comment was its description.
  if (!shape.logic)
    return (
      definition === fingerprint({ ...node.spec, stale_after: undefined, tests: undefined, description: shape.comment })
    );
  return shape.logic === logicOf(node);
}
