// Decides the steps of nodes on an engine. They have no loads: a table follows the snapshots of its source.
import type { GraphNode, TableNode } from '../definitions/nodes.ts';
import { comparesOwnRows } from '../definitions/rules.ts';
import type { Publication } from './published.ts';
import type { State } from './state.ts';

/** Null if the node's source has no snapshots, and missing if this run has not looked at one. */
export function snapshotOf(node: GraphNode, { snapshots }: State): string | null | undefined {
  return node.layer === 'silver' ? snapshots?.[`${node.stream.source}.${node.stream.name}`] : undefined;
}

/** Why a table's source may have other rows than it was built from. */
export function whatIsNewOnEngine(node: GraphNode, { shape }: Publication, state: State): string | undefined {
  if (node.layer !== 'silver' || !node.stream.origin) return undefined;
  const name = node.stream.origin.table.join('.');
  const snapshot = snapshotOf(node, state);
  if (snapshot === null) return `${name} has no snapshots that would tell whether it changed.`;
  return snapshot === undefined || snapshot === shape.engine?.snapshot ? undefined : `${name} has a new snapshot.`;
}

/** Whether reading the source would bring back what a rollback undid. Only a replaced snapshot is known not to. */
export function isPaused(node: GraphNode, published: Publication | undefined, snapshot?: string | null): boolean {
  const undone = published?.shape.engine?.undone;
  if (!undone || node.layer !== 'silver') return false;
  return node.stream.mode !== 'replace' || !snapshot || snapshot === undone.snapshot;
}

/** Why a table whose source has changed must read all of it. */
export function whySourceIsReadWhole({ stream, rules, id }: TableNode): string | undefined {
  if (!stream.origin!.cursor) return 'Its stream has no cursor, so all of it is read.';
  const rule = rules.find((one) => comparesOwnRows(one, id));
  return rule && `The rule ${rule.name} compares each row with all others.`;
}
