import type { GraphNode } from '../definitions/nodes.ts';
import type { Load } from './loads.ts';

/** What a step leaves for the steps that read its node. */
export type Outcome =
  | { state: 'ready'; version: string }
  /** `stream` has delivered no data yet. */
  | { state: 'waiting'; stream: string }
  /** The node, or one that it is built from, failed or was blocked. */
  | { state: 'stopped' };

interface Planned {
  node: GraphNode;
  /** Why it has its method, in plain words. */
  reason: string;
  /** Of a step that builds, this is an assumption: its checks may fail, or its rows come out the same. */
  outcome: Outcome;
}

export interface SkippedStep extends Planned {
  method: 'skipped';
  /** Set if skipping it blocks its group, with `reason` as the message. */
  failedCheck?: string;
}

export interface FullStep extends Planned {
  method: 'full';
  fingerprint: string;
  /** It is a view that no check or model reads, so it needs no candidate unless its inputs' columns change. */
  isIdleView?: boolean;
  /** It is a model on an engine, whose published rows passed its checks against its inputs as they are published. */
  isInStep?: boolean;
  /** It is a table whose candidate no step needs with its primary key. */
  needsNoKey?: boolean;
}

/** Builds only the rows that may have changed. */
export interface IncrementalStep extends Planned {
  method: 'incremental';
  fingerprint: string;
  /** The loads to read. */
  loads: Load[];
  /** The ids of published loads that no longer count. */
  withdrawn: number[];
}

export type BuildStep = FullStep | IncrementalStep;
export type PlannedStep = SkippedStep | BuildStep;
