import type { StreamRef } from '../../definitions/nodes.ts';
import { modeOf } from '../../definitions/common.ts';
import { allFinished, groupBy, sum } from '../../platform/collections.ts';
import { CupelError } from '../../platform/errors.ts';
import { fingerprint } from '../../platform/hash.ts';
import { count, someOf } from '../../platform/wording.ts';
import { recordChange } from '../../warehouse/audit.ts';
import { land, type Landed } from '../../warehouse/bronze/land.ts';
import { type LoadState, loadStates, settleLoads } from '../../warehouse/bronze/loads.ts';
import { bronzeTable, forgetRefusedStreams, openStreams } from '../../warehouse/bronze/streams.ts';
import { LATER_IS_LOADED, laterLoads } from '../intervals.ts';
import type { Extraction, SourceContext, StreamResult } from '../source.ts';
import { type Part, partReader, settingsFor } from './parts.ts';
import { replacedBy, withdraw } from './replaced.ts';
import { type FileStore, identifying, sha256Of, type StoredFile } from './store.ts';
import { type FileSpec, settingsOf, type Streams, withStreams } from './streams.ts';

/** What a look at one stream's files found. */
interface Visit {
  present: number[];
  moves: { id: number; from: string; to: string }[];
}

/** Lands every file whose content is new, then makes the loads mirror the store, all streams at once. */
export async function extractFiles(
  context: SourceContext<FileSpec>,
  extraction: Extraction,
  store: FileStore,
): Promise<void> {
  const all = await store.list();
  await withStreams(context, all, (files) => extractStreams(context, extraction, store, all, files));
}

async function extractStreams(
  context: SourceContext<FileSpec>,
  extraction: Extraction,
  store: FileStore,
  all: StoredFile[],
  files: Streams,
): Promise<void> {
  const { database, source } = context;
  const { session } = extraction;
  const loads = groupBy(await loadStates(session, source.name), (load) => load.stream);
  requireFiles(context, store, all, files, loads);

  const streams = await openStreams(database, source, [...files.keys()]);
  const sizeOf = (stream: StreamRef): number => sum(files.get(stream.name)!.map((file) => file.size));
  const visit: Visit = { present: [], moves: [] };
  const isCovered = (load: LoadState): boolean => store.covers?.(load.file) ?? true;
  const dated = all.at(-1)?.folder?.interval;
  await allFinished(
    // The largest first, as it ends last.
    streams
      .toSorted((a, b) => sizeOf(b) - sizeOf(a))
      .map((stream) =>
        extraction.step(bronzeTable(stream), async (progress) => {
          const later = await laterLoads(database.pool, stream, dated);
          visit.present.push(...later);
          if (later.length > 0) return { message: LATER_IS_LOADED };
          return visitStream({
            context,
            extraction,
            stream,
            files: files.get(stream.name)!,
            known: loads.get(stream.name)?.filter(isCovered) ?? [],
            progress,
            visit,
          });
        }),
      ),
  );

  const isReplaced = replacedBy([...files.values()].flat());
  await settleLoads(
    session,
    source.name,
    {
      present: visit.present,
      modeOf: (stream) => modeOf(source.spec, stream),
      // Under replace, a dated folder takes the place of all earlier ones.
      covers: (load) =>
        !isReplaced(load) &&
        (isCovered(load) || (dated !== undefined && modeOf(source.spec, load.stream) === 'replace')),
    },
    async () => {
      for (const { id, from, to } of visit.moves) {
        await session.query(
          'UPDATE audit.loads SET file = $3 WHERE (source, stream, file) = (SELECT source, stream, $2 FROM audit.loads WHERE id = $1)',
          [id, from, to],
        );
        await recordChange(session, {
          actor: `run ${extraction.runId}`,
          action: 'move',
          kind: 'load',
          name: String(id),
          before: { file: from },
          after: { file: to },
        });
      }
      if ([...loads.values()].flat().some(isReplaced)) await withdraw(session, source.name, isReplaced);
    },
  );
  await forgetRefusedStreams(session, source.name, [...files.keys()]);
}

/** A source or stream that has never had a file is a slip. One whose files have left is for the gates to judge. */
export function requireFiles(
  { source }: SourceContext<FileSpec>,
  store: FileStore,
  all: StoredFile[],
  files: Streams,
  loads: ReadonlyMap<string, unknown>,
): void {
  const there = all.length > 0 ? `It holds ${someOf(all.map(({ path }) => path))}.` : 'It is empty.';
  if (files.size === 0 && loads.size === 0)
    throw new CupelError('path_not_found', `There is no data file in ${store.location}. ${there}`);
  for (const [stream, some] of files) {
    if (some.length > 0 || loads.has(stream)) continue;
    const wanted = source.spec.streams?.[stream]?.glob ?? `${stream}.csv`;
    throw new CupelError(
      'path_not_found',
      `No file in ${store.location} matches ${wanted}, for the stream ${source.name}.${stream}. ${there}`,
    );
  }
}

interface StreamVisit {
  context: SourceContext<FileSpec>;
  extraction: Extraction;
  stream: StreamRef;
  files: Part[];
  known: LoadState[];
  progress: (rowsRead: number) => void;
  visit: Visit;
}

async function visitStream({
  context,
  extraction,
  stream,
  files,
  known,
  progress,
  visit,
}: StreamVisit): Promise<StreamResult> {
  const { database, source } = context;
  const { runId, signal, earlierTries } = extraction;
  const settings = settingsOf(source.spec, stream.name);
  const paths = new Set(files.map(({ path }) => path));
  const versions = groupBy(known, (load) => load.file);
  const departed = groupBy(
    known.filter(
      (load) => !paths.has(load.file) && !load.gone && (load.status === 'current' || load.status === 'discarded'),
    ),
    (load) => load.sha256,
  );
  const landed: Landed[] = [];
  const notes: string[] = [];
  // After an error, such as a file that changed while it was read, the others may have changed too.
  const wasInterrupted =
    earlierTries.has(bronzeTable(stream)) && [...earlierTries.values()].every(({ status }) => status !== 'failed');

  for (const file of files) {
    const settingsHash = fingerprint(settingsFor(file, settings));
    const isSame = (load: LoadState): boolean => load.settings === settingsHash || load.status === 'discarded';
    const earlier = versions.get(file.path) ?? [];
    const last = earlier.at(-1);
    if (wasInterrupted && last?.run_id === runId && isSame(last)) {
      visit.present.push(last.id);
      continue;
    }
    // With nothing to compare it with, the file is hashed on its way in.
    const sha256 = earlier.length > 0 || departed.size > 0 ? await sha256Of(file, signal) : undefined;
    let load = earlier.findLast((version) => version.sha256 === sha256 && isSame(version));
    if (earlier.length === 0 && sha256) {
      // The same content under a new name, just as the old name has gone, is the same load.
      load = departed.get(sha256)?.find(isSame);
      if (load) {
        departed.set(
          sha256,
          departed.get(sha256)!.filter((other) => other !== load),
        );
        visit.moves.push({ id: load.id, from: load.file, to: file.path });
        notes.push(`${load.file} is now ${file.path}`);
      }
    }
    if (load?.status === 'discarded') notes.push(`${file.path} is discarded`);
    if (!load) {
      const { open, identify } = identifying(() => file.open());
      const before = sum(landed.map(({ read }) => read));
      const arrival = {
        stream,
        file: file.path,
        settings: settingsHash,
        interval: file.folder?.interval,
        runId,
        read: partReader(file, settings, open),
        identify,
      };
      landed.push(
        await database.step(
          (session) => land(database, session, { ...arrival, onProgress: (read) => progress(before + read) }),
          { signal },
        ),
      );
      notes.push(...notesOf(file.path, landed.at(-1)!));
    }
    visit.present.push(load?.id ?? landed.at(-1)!.id);
  }

  const total = (key: 'read' | 'loaded' | 'quarantined'): number => sum(landed.map((load) => load[key]));
  if (landed.length === 0) return { message: someOf([`${count(files.length, 'file')} loaded before`, ...notes], 4) };
  return {
    rows: { read: total('read'), out: total('loaded'), quarantined: total('quarantined') },
    message: someOf(notes, 3) || undefined,
  };
}

export function notesOf(file: string, { notes = [] }: Landed): string[] {
  return notes.length > 0 ? [`${file}: ${notes.join(' ')}`] : [];
}
