import type { SourceSpec } from '../definitions/common.ts';
import { files } from './files/index.ts';
import type { SourceKind } from './source.ts';
import { upload } from './upload/index.ts';

export const SOURCE_KINDS: Record<string, SourceKind> = { files, upload };

export function kindOf(spec: SourceSpec): SourceKind {
  return SOURCE_KINDS[spec.kind]!;
}
