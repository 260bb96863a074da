import { groupBy } from '../../platform/collections.ts';
import { count } from '../../platform/wording.ts';
import { loadStates } from '../../warehouse/bronze/loads.ts';
import { fileReader } from '../formats/read-file.ts';
import { previewStream } from '../preview.ts';
import type { SourceContext, StreamPreview } from '../source.ts';
import { requireFiles } from './extract.ts';
import type { FileStore } from './store.ts';
import { type FileSpec, filesByStream, settingsOf } from './streams.ts';

export async function testFiles(context: SourceContext<FileSpec>, store: FileStore): Promise<string> {
  const all = await store.list();
  const files = await filesByStream(context, all);
  requireFiles(
    context,
    store,
    all,
    files,
    groupBy(await loadStates(context.database.pool, context.source.name), (load) => load.stream),
  );
  return `${store.location} has ${count([...files.values()].flat().length, 'file')} in ${count(files.size, 'stream')}.`;
}

/** Previews each stream by the last of its files. */
export async function discoverFiles(context: SourceContext<FileSpec>, store: FileStore): Promise<StreamPreview[]> {
  const previews: StreamPreview[] = [];
  for (const [stream, files] of await filesByStream(context, await store.list())) {
    const file = files.at(-1);
    if (!file) continue;
    const read = fileReader(file.path, () => file.open(), settingsOf(context.source.spec, stream));
    previews.push({ ...(await previewStream(context, stream, read)), files: files.map(({ path }) => path) });
  }
  return previews;
}
