import type { Group } from '../definitions/graph.ts';
import type { GraphNode } from '../definitions/nodes.ts';
import { groupBy } from '../platform/collections.ts';
import { selectOne, type Session } from '../platform/connection.ts';
import { repeatableFunctions } from '../sql/introspect.ts';
import { currentLoads, type Load, loadsById } from '../warehouse/bronze/loads.ts';
import { type Publication, readPublications } from '../warehouse/publications.ts';

/** The warehouse as a run found it, once it held its locks. */
export interface Baseline extends Start {
  publications: Map<string, Publication>;
  /** The loads to build from, by `source.stream`. */
  loads: Map<string, Load[]>;
  repeatable: Map<string, boolean>;
}

interface Start {
  /** The backend that holds the locks. */
  pid: number;
  /** The version of whatever this run changes, and the time that goes with it. */
  version: string;
  time: string;
}

export function startVersion(session: Session): Promise<Start> {
  return selectOne<Start>(
    session,
    `SELECT pg_backend_pid() AS pid, nextval('cupel.ticks') AS version, clock_timestamp()::text AS time`,
  );
}

/** `rehearsed` has, by source, the loads that would be current if a rehearsal's extraction had counted. */
export async function readBaseline(
  session: Session,
  groups: Group[],
  rehearsed: Record<string, number[]> = {},
): Promise<Baseline> {
  const sources = groups.flatMap((group) => group.sources).filter((source) => !Object.hasOwn(rehearsed, source));
  const tentative = Object.values(rehearsed).flat();
  const loads = [
    ...(await currentLoads(session, sources)),
    ...(tentative.length > 0 ? await loadsById(session, tentative) : []),
  ];
  const calls = groups
    .flatMap(({ nodes }) => nodes)
    .flatMap((node) => [...node.userSql.values()].flatMap((sql) => sql.functions));
  return {
    ...(await startVersion(session)),
    publications: await readPublications(session),
    loads: groupBy(loads, (load) => `${load.source}.${load.stream}`),
    repeatable: await repeatableFunctions(session, calls),
  };
}

export function loadsOf({ loads }: Baseline, node: GraphNode): Load[] {
  return (node.layer === 'silver' && loads.get(`${node.stream.source}.${node.stream.name}`)) || [];
}
