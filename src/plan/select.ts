import type { Definitions } from '../definitions/definitions.ts';
import { type Graph, type Group, groupsOf } from '../definitions/graph.ts';
import { selectedBy } from '../definitions/selectors.ts';
import { unique } from '../platform/collections.ts';
import { faultError } from '../platform/errors.ts';
import { suggestion } from '../platform/wording.ts';

/** The sources that a run reads, and the groups that it builds. */
export interface Selection {
  sources: string[];
  groups: Group[];
}

/** A group is published whole, so naming one of its nodes or sources selects the whole group. */
export function selectionOf(
  { definitions, graph }: { definitions: Definitions; graph: Graph },
  { sources, select }: { sources?: string[]; select?: string[] },
): Selection {
  if (graph.faults.length > 0) throw faultError('invalid_definition', graph.faults);
  const all = [...definitions.source.keys()];
  if (!sources && !select) return { sources: all, groups: groupsOf(graph) };

  const faults = (sources ?? [])
    .filter((name) => !all.includes(name))
    .map((name) => ({ path: 'sources', message: `Unknown source "${name}". ${suggestion(name, all)}` }));
  const selected = new Set(
    (select ?? []).flatMap((name) => {
      const { ids, fault } = selectedBy(name, [...graph.nodes.values()]);
      if (fault) faults.push({ path: 'select', message: fault });
      return ids;
    }),
  );
  if (faults.length > 0) throw faultError('invalid_request', faults);

  const groups = groupsOf(graph).filter(
    (group) => group.nodes.some(({ id }) => selected.has(id)) || group.sources.some((name) => sources?.includes(name)),
  );
  return { sources: unique(sources ?? groups.flatMap((group) => group.sources)), groups };
}
