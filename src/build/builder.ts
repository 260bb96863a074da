import type { Check } from '../catalog/audit.ts';
import type { GraphNode } from '../definitions/nodes.ts';
import type { Load } from '../plan/loads.ts';
import type { Session } from '../postgres/connection.ts';
import type { Build, BuildContext, Input } from './candidate.ts';
import type { Link } from './quality/foreign-keys.ts';

/** The engine that a node is built on, as one group's build sees it: Postgres, or a cluster. */
export interface Builder {
  /** Whether its work loads Postgres, and so takes one of the steps' slots. */
  isLocal: boolean;
  /** Makes a table readable for `reader`, if it is on the other side. */
  bring(session: Session, id: string, input: Input, reader: GraphNode): Promise<Input>;
  /** Builds and checks a node's next version and, if it passes, compares it with the published one. */
  build(context: BuildContext, node: GraphNode, loads: Load[]): Promise<Build>;
  checkLink(session: Session, link: Link): Promise<Check>;
}
