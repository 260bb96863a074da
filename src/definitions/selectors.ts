import { unique } from '../platform/collections.ts';
import { suggestion } from '../platform/wording.ts';
import type { GraphNode } from './nodes.ts';

/** The nodes that an entry of `select` means: a name with or without its schema, or tag:<name>. */
export function selectedBy(selector: string, nodes: GraphNode[]): { ids: string[]; fault?: string } {
  const isTag = selector.startsWith('tag:');
  const namesOf = ({ id, spec }: GraphNode): string[] => (isTag ? (spec.tags ?? []).map((tag) => `tag:${tag}`) : [id]);
  const wanted = [selector, `silver.${selector}`, `gold.${selector}`];
  const ids = nodes.filter((node) => namesOf(node).some((name) => wanted.includes(name))).map(({ id }) => id);
  if (ids.length > 0) return { ids };
  const hint = suggestion(selector, unique(nodes.flatMap(namesOf)));
  return { ids, fault: `Unknown ${isTag ? 'tag' : 'table'} "${selector}". ${hint}` };
}
