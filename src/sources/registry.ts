import type { SourceSpec } from '../definitions/common.ts';
import { airtable } from './airtable/index.ts';
import { engine } from './engine/index.ts';
import { files } from './files/index.ts';
import { http } from './http/index.ts';
import { mongodb } from './mongodb/index.ts';
import { mysql } from './mysql/index.ts';
import { postgres } from './postgres/index.ts';
import { s3 } from './s3/index.ts';
import { sftp } from './sftp/index.ts';
import type { SourceKind } from './source.ts';
import { upload } from './upload/index.ts';

export const SOURCE_KINDS: Record<string, SourceKind> = {
  files,
  upload,
  airtable,
  http,
  mongodb,
  sftp,
  postgres,
  mysql,
  s3,
  engine,
};

/** The kinds whose data is sent to Cupel. */
export const UPLOAD_KINDS: string[] = Object.keys(SOURCE_KINDS).filter(
  (kind) => SOURCE_KINDS[kind]!.yields === 'uploads',
);

export function kindOf(spec: SourceSpec): SourceKind {
  return SOURCE_KINDS[spec.kind]!;
}

export function isOneStream(spec: SourceSpec): boolean {
  return kindOf(spec).isOneStream?.(spec) ?? false;
}
