import type { EngineSpec } from '../definitions/engine.ts';
import type { EngineKind } from './engine.ts';
import { trino } from './trino/index.ts';

export const ENGINE_KINDS: Record<string, EngineKind> = { trino };

export function engineKindOf(spec: EngineSpec): EngineKind {
  return ENGINE_KINDS[spec.kind]!;
}
