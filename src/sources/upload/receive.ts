import { randomUUID } from 'node:crypto';
import { open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { CupelError } from '../../platform/errors.ts';
import { fingerprint } from '../../platform/hash.ts';
import { someOf } from '../../platform/wording.ts';
import { land } from '../../warehouse/bronze/land.ts';
import { landingLock, loadStates, settleLoads } from '../../warehouse/bronze/loads.ts';
import { openStreams } from '../../warehouse/bronze/streams.ts';
import { identifying, type Identity } from '../file-handling/store.ts';
import { type FileSpec, filesByStream, settingsOf } from '../file-handling/streams.ts';
import { type Bytes, CHUNK_BYTES } from '../formats/bytes.ts';
import { LIMITS, megabytes } from '../formats/limits.ts';
import { fileReader } from '../formats/read-file.ts';
import type { SourceContext } from '../source.ts';

export interface Upload {
  file: string;
  body: Bytes;
  /** What the sender says its size is, if it does. */
  size: number | undefined;
}

export interface Receipt {
  load_id: number;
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
  const [stream] = await openStreams(database, source, [await streamFor(context, file)]);
  const settings = settingsOf(source.spec, stream!.name);
  const settingsHash = fingerprint(settings);

  return spooled(body, (content, identity) =>
    database.locked([landingLock(source.name)], async (session) => {
      const loads = (await loadStates(session, source.name)).filter((load) => load.stream === stream!.name);
      // An undeclared stream is one file, so orders.csv.gz is a new version of orders.csv, not an addition to it.
      const name = source.spec.streams ? file : (loads[0]?.file ?? file);
      const known = loads.findLast(
        (load) => load.file === name && load.sha256 === identity.sha256 && load.settings === settingsHash,
      );
      const arrival = {
        stream: stream!,
        file: name,
        settings: settingsHash,
        runId: null,
        read: fileReader(file, content, settings),
        identify: () => identity,
      };
      const { id } = known ?? (await database.step((landing) => land(database, landing, arrival)));
      await settleLoads(session, source.name, { present: [id] });
      return { load_id: id, skipped: known !== undefined };
    }),
  );
}

async function streamFor(context: SourceContext<FileSpec>, file: string): Promise<string> {
  const matching = [...(await filesByStream(context, [{ path: file }]))]
    .filter(([, files]) => files.length > 0)
    .map(([name]) => name);
  if (matching.length === 1) return matching[0]!;
  if (matching.length > 1)
    throw new CupelError(
      'invalid_request',
      `${file} matches several streams: ${matching.join(', ')}. Narrow their globs.`,
    );
  const patterns = Object.entries(context.source.spec.streams ?? {}).map(([name, { glob }]) => glob ?? `${name}.csv`);
  const advice =
    patterns.length > 0
      ? `Its name must match one of ${someOf(patterns)}.`
      : 'Give it the extension of its format, such as .csv.';
  throw new CupelError('invalid_request', `${file} belongs to no stream of ${context.source.name}. ${advice}`);
}

/** Takes the whole body to disk first, so that a slow sender holds no connection and a repeat is never parsed. */
async function spooled<Result>(
  body: Bytes,
  use: (content: () => Bytes, identity: Identity) => Promise<Result>,
): Promise<Result> {
  const name = path.join(tmpdir(), `cupel-upload-${randomUUID()}`);
  const handle = await open(name, 'wx+', 0o600);
  try {
    // Nameless from here on, so that no crash can leave it behind.
    await unlink(name);
    const incoming = identifying(() => body);
    let size = 0;
    for await (const chunk of incoming.open()) {
      refuseIfTooLarge((size += chunk.length));
      await handle.writeFile(chunk);
    }
    return await use(
      () => handle.createReadStream({ start: 0, highWaterMark: CHUNK_BYTES, autoClose: false }),
      incoming.identify(),
    );
  } finally {
    await handle.close();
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
