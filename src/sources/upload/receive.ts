import type { StreamRef } from '../../definitions/nodes.ts';
import type { Session } from '../../platform/connection.ts';
import { CupelError } from '../../platform/errors.ts';
import { fingerprint } from '../../platform/hash.ts';
import { someOf } from '../../platform/wording.ts';
import { land } from '../../warehouse/bronze/land.ts';
import { landingLock, type LoadState, loadStates, settleLoads } from '../../warehouse/bronze/loads.ts';
import { forgetRefusedStreams, openStreams } from '../../warehouse/bronze/streams.ts';
import { notesOf } from '../file-handling/extract.ts';
import { isInner, type Part, partReader, settingsFor } from '../file-handling/parts.ts';
import { replacedBy, withdraw } from '../file-handling/replaced.ts';
import { identifying, sha256Of, type StoredFile } from '../file-handling/store.ts';
import { type FileSpec, settingsOf, type Streams, withStreams } from '../file-handling/streams.ts';
import type { Bytes } from '../formats/bytes.ts';
import { LIMITS, megabytes } from '../formats/limits.ts';
import { spool } from '../formats/spool.ts';
import type { SourceContext } from '../source.ts';

export interface Upload {
  file: string;
  body: Bytes;
  /** What the sender says its size is, if it does. */
  size: number | undefined;
}

export interface Receipt {
  /** The first of `load_ids`. A workbook or a zip may make several loads. */
  load_id: number;
  load_ids: number[];
  notes: string[];
  /** This content was already loaded under this name. */
  skipped: boolean;
}

/** Lands an upload in bronze, where every worker can reach it. It supersedes any earlier file of its name. */
export async function receiveUpload(context: SourceContext<FileSpec>, { file, body, size }: Upload): Promise<Receipt> {
  const { database, source } = context;
  if (source.spec.kind !== 'upload') {
    throw new CupelError(
      'invalid_request',
      `The source ${source.name} is of kind ${source.spec.kind}. Only one of kind upload takes files.`,
    );
  }
  refuseIfTooLarge(size ?? 0);
  // The whole body goes to disk first, so that a slow sender holds no connection and a repeat is never parsed.
  const content = await spool(limited(body));
  try {
    const stored: StoredFile = {
      path: file,
      size: content.size,
      open: () => content.read(),
      seek: async () => ({ ...content, close: async () => undefined }),
    };
    return await database.locked([landingLock(source.name)], (session) =>
      withStreams(context, [stored], (streams) =>
        landParts(context, session, requireStreams(context, file, streams)),
      ).catch(async (error: unknown) => {
        // If this fails too, the caller still needs the first cause.
        await forgetRefusedStreams(session, source.name).catch(() => undefined);
        throw error;
      }),
    );
  } finally {
    await content.close();
  }
}

async function landParts(context: SourceContext<FileSpec>, session: Session, streams: Streams): Promise<Receipt> {
  const { database, source } = context;
  const loads = await loadStates(session, source.name);
  const receipt = { load_ids: [] as number[], notes: [] as string[], skipped: true };
  const outdated = new Set<number>();

  for (const stream of await openStreams(database, source, [...streams.keys()])) {
    const own = loads.filter((load) => load.stream === stream.name);
    for (const part of streams.get(stream.name)!) {
      const plain = (path: string): string => path.replace(/\.gz$/i, '').toLowerCase();
      // An undeclared stream is one file, so orders.csv.gz or orders.xlsx replaces orders.csv and does not add to it.
      const twin = source.spec.streams ? undefined : own.find((load) => plain(load.file) === plain(part.path));
      const file = isInner(part) ? part.path : (twin?.file ?? part.path);
      if (!source.spec.streams) for (const load of own) if (load.file !== file) outdated.add(load.id);
      const { id, notes } = await landPart(context, stream, part, file, own);
      receipt.load_ids.push(id);
      receipt.notes.push(...(notes ?? []));
      receipt.skipped &&= notes === undefined;
    }
  }
  const isReplaced = replacedBy([...streams.values()].flat());
  await settleLoads(session, source.name, { present: receipt.load_ids }, () =>
    withdraw(session, source.name, (load) => outdated.has(load.id) || isReplaced(load)),
  );
  return { ...receipt, load_id: receipt.load_ids[0]! };
}

/** Gives no notes if this content is already loaded. */
async function landPart(
  { database, source }: SourceContext<FileSpec>,
  stream: StreamRef,
  part: Part,
  file: string,
  loads: LoadState[],
): Promise<{ id: number; notes?: string[] }> {
  const settings = settingsOf(source.spec, stream.name);
  const settingsHash = fingerprint(settingsFor(part, settings));
  const versions = loads.filter((load) => load.file === file && load.settings === settingsHash);
  const sha256 = versions.length > 0 ? await sha256Of(part) : undefined;
  const known = versions.findLast((load) => load.sha256 === sha256);
  if (known) return { id: known.id };
  const { open, identify } = identifying(() => part.open());
  const arrival = {
    stream,
    file,
    settings: settingsHash,
    runId: null,
    read: partReader(part, settings, open),
    identify,
  };
  const landed = await database.step((session) => land(database, session, arrival));
  return { id: landed.id, notes: notesOf(part.path, landed) };
}

function requireStreams({ source }: SourceContext<FileSpec>, file: string, streams: Streams): Streams {
  const matching = [...streams].filter(([, parts]) => parts.length > 0);
  // Streams may share a workbook if each reads its own sheet.
  const reads = matching.flatMap(([name, parts]) =>
    parts.map((part) => `${part.path}/${settingsFor(part, settingsOf(source.spec, name)).sheet}`),
  );
  if (new Set(reads).size < reads.length) {
    const names = matching.map(([name]) => name).join(', ');
    throw new CupelError('invalid_request', `${file} matches several streams: ${names}. Narrow their globs.`);
  }
  if (matching.length > 0) return new Map(matching);
  const patterns = Object.entries(source.spec.streams ?? {}).map(([name, { glob }]) => glob ?? `${name}.csv`);
  const advice =
    patterns.length > 0
      ? `Its name must match one of ${someOf(patterns)}.`
      : 'Give it, or the files in it, the extension of its format, such as .csv.';
  throw new CupelError('invalid_request', `${file} belongs to no stream of ${source.name}. ${advice}`);
}

async function* limited(body: Bytes): Bytes {
  let size = 0;
  for await (const chunk of body) {
    refuseIfTooLarge((size += chunk.length));
    yield chunk;
  }
}

function refuseIfTooLarge(size: number): void {
  if (size > LIMITS.uploadBytes) {
    throw new CupelError(
      'too_large',
      `An upload may have at most ${megabytes(LIMITS.uploadBytes)}. Send it gzipped, or in parts.`,
    );
  }
}
