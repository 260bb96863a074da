// An optional model that fails keeps its last version, and so does all that follows from it. The rest is published.
import type { Group } from '../definitions/graph.ts';
import { type GraphNode, isView, neighboursOf } from '../definitions/nodes.ts';
import { hasChecks } from './models.ts';

/** By node, why it is left as it is. `failed` are the nodes that failed or were blocked, and `changed` the others that differ. */
export function staleNodes({ nodes }: Group, failed: Set<string>, changed: Set<string>): Map<string, string> {
  const stale = new Map<string, string>();
  for (const model of nodes.filter((node) => failed.has(node.id) && node.layer === 'gold' && node.spec.optional)) {
    const held = new Set([model]);
    for (const { id } of held) for (const node of nodes) if (neighboursOf(node).includes(id)) held.add(node);
    const goesOn = (id: string): boolean => changed.has(id) && ![...held].some((node) => node.id === id);
    if (![...held].every((node) => canWait(node, nodes, goesOn))) continue;
    stale.set(model.id, 'It is optional, and its last build failed or was blocked.');
    for (const { id } of held)
      if (!stale.has(id)) stale.set(id, `It follows ${model.id}, whose last build did not pass.`);
  }
  return stale;
}

/** A table's loads are published with its source's. A view would show its other inputs' new rows, unchecked. */
function canWait(node: GraphNode, nodes: GraphNode[], goesOn: (id: string) => boolean): boolean {
  const showsNewRows = (view: GraphNode): boolean =>
    isView(view) && view.inputs.some((id) => goesOn(id) || showsNewRows(nodes.find((other) => other.id === id)!));
  return node.layer === 'gold' && !(hasChecks(node) && showsNewRows(node));
}
