import { CupelError } from '../platform/errors.ts';
import { suggestion } from '../platform/wording.ts';
import type { SourceSpec } from './common.ts';
import type { DestinationSpec } from './destination.ts';
import type { EngineSpec } from './engine.ts';
import type { ModelSpec } from './model.ts';
import type { ScheduleSpec } from './schedule.ts';
import type { TableSpec } from './table.ts';

export interface Specs {
  engine: EngineSpec;
  source: SourceSpec;
  table: TableSpec;
  model: ModelSpec;
  destination: DestinationSpec;
  schedule: ScheduleSpec;
}
export type Kind = keyof Specs;
export const KINDS: readonly Kind[] = ['engine', 'source', 'table', 'model', 'destination', 'schedule'];

export interface Definition<Spec = Specs[Kind]> {
  name: string;
  spec: Spec;
  /** The project that owns it, if it came with one. */
  project: string | null;
  /** For a source defined over the API: the folder that its files must stay inside. */
  root: string | null;
}

/** Everything that is defined. There is one warehouse, so there is one of these. */
export type Definitions = { [K in Kind]: Map<string, Definition<Specs[K]>> };

export function noDefinitions(): Definitions {
  return Object.fromEntries(KINDS.map((kind) => [kind, new Map()])) as Definitions;
}

export function notDefined(kind: Kind, name: string, known: Iterable<string>): CupelError {
  return new CupelError('not_found', `There is no ${kind} "${name}". ${suggestion(name, [...known])}`);
}
