import type { RunFindings } from '../runs/history/findings.ts';
import type { Run, RunRequest } from '../runs/schemas.ts';

/** Where `cupel run` has a project run: in this process, or on a server. */
export interface Runner {
  /** Returns the run's id. A preview `proposes` the project's definitions. */
  start(request: RunRequest, proposes: boolean): Promise<string>;
  /** Yields the run as it changes, until it has ended. */
  watch(id: string): AsyncIterable<Run>;
  cancel(id: string): Promise<unknown>;
  findings(id: string): Promise<RunFindings>;
}
