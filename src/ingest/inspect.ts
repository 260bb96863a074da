// `test` and `discover`: both read a little of a source, and store nothing.
import Type, { type Static } from 'typebox';
import { isMargin } from '../build/silver/columns.ts';
import { inMemoryNamer, readBindings, storingNamer } from '../catalog/names.ts';
import { columnNamespace } from '../catalog/streams.ts';
import { Closed, optional, type SourceSpec, Text, Titled } from '../definitions/common.ts';
import type { Definition, Definitions } from '../definitions/definitions.ts';
import { isEngineSource } from '../definitions/engine.ts';
import { defaultTableName } from '../definitions/silver-nodes.ts';
import type { Batch, Reader } from '../formats/rows/encoder.ts';
import { groupBy, sum } from '../platform/collections.ts';
import { redact } from '../platform/redact.ts';
import { count } from '../platform/wording.ts';
import type { Database } from '../postgres/database.ts';
import type { Load } from '../postgres/generated/client.ts';
import { settingsOf } from '../sources/file-handling/settings.ts';
import { isOneStream, kindOf } from '../sources/registry.ts';
import type { Loader } from '../sources/source.ts';
import { sqlName } from '../sql/naming.ts';
import { describeValues } from '../values/decide.ts';
import { readColumns } from './engine-sources.ts';
import { backlogReader, readBacklogs } from './events/waiting.ts';
import { requireFiles } from './files/extract.ts';
import { partReader, withUnpacker } from './files/parts.ts';
import { sortIntoStreams } from './files/streams.ts';
import { FileVersions } from './files/versions.ts';
import type { StreamContext } from './job.ts';
import { openSource } from './open-source.ts';
import { type LoadProfile, profileLoad } from './profile.ts';
import { nameStreams } from './records/extract.ts';
import { SourceLoads } from './source-loads.ts';

type SourceDefinition = Definition<SourceSpec>;

const SAMPLE_ROWS = 20_000;

export const DiscoveredStream = Titled('StreamPreview', {
  name: Type.String(),
  table: Text('What it becomes if no table is declared for it.'),
  ...optional({
    files: Type.Array(Type.String()),
    detected: Type.Object(
      {},
      { additionalProperties: true, description: 'How its last file is read. Each is a stream setting.' },
    ),
    notes: Type.Array(Type.String()),
  }),
  columns: Type.Array(
    Closed({
      name: Type.String(),
      label: Type.String(),
      type: Type.String(),
      format: Type.Optional(Text('How its cells are written, as a column can declare it.')),
      note: Type.Optional(Text('Why it stays text, and what would settle it.')),
    }),
  ),
});
export type DiscoveredStream = Static<typeof DiscoveredStream>;

/** Says what it reached, or throws. `definitions` are given where they are not the stored ones. */
export async function testSource(
  database: Database,
  source: SourceDefinition,
  definitions?: Definitions,
): Promise<string> {
  const kind = kindOf(source.spec);
  if (kind.test) return redact(await kind.test(await openSource(database, source)));
  if (kind.yields === 'uploads') return countUploads(database, source);
  if (kind.yields !== 'files')
    return `It has ${count((await discoverSource(database, source, definitions)).length, 'stream')}.`;
  let message = 'It has nothing to read.';
  await sample(database, source, async (data) => {
    if (!('files' in data)) return;
    const context = inMemory(database, source);
    const streams = await withUnpacker(
      (unpacker) => sortIntoStreams(context, data.files, unpacker),
      await FileVersions.read(database, source.name),
    );
    requireFiles(source, data, streams, await new SourceLoads(source.name, source.spec).read(database.pool));
    const found = `${data.location} has ${count([...streams.values()].flat().length, 'file')} in ${count(streams.size, 'stream')}.`;
    message = data.remark ? `${found} ${data.remark}` : found;
  });
  return redact(message);
}

/** The names and types that each stream would get. A stream of files is judged by its last file. */
export async function discoverSource(
  database: Database,
  source: SourceDefinition,
  definitions?: Definitions,
): Promise<DiscoveredStream[]> {
  if (isEngineSource(source.spec)) {
    return (await readColumns({ database, definitions }, source.spec)).map(([name, columns]) => ({
      ...describe(source, name, { columns: [], detected: {}, notes: [] }),
      columns: columns.map(({ name: label, type }) => ({ name: sqlName(label), label, type })),
    }));
  }
  const context = inMemory(database, source);
  const profile = async (name: string, read: Reader): Promise<DiscoveredStream> => {
    const stored = await readBindings(database.catalog, columnNamespace({ source: source.name, name }));
    let rows = 0;
    const goOn = (batch: Batch): boolean => (rows += batch.count + batch.rejects.length) < SAMPLE_ROWS;
    return describe(source, name, await profileLoad(read, stored, goOn));
  };
  const found: DiscoveredStream[] = [];
  if (kindOf(source.spec).yields === 'uploads') {
    for (const [name, loads] of groupBy(await uploadsOf(database, source), ({ stream }) => stream)) {
      const files = loads.filter(({ events }) => !events).map(({ file }) => file);
      found.push({ ...describe(source, name, loads.at(-1) as unknown as LoadProfile), files });
    }
    for (const backlog of await readBacklogs(database.pool, source.name))
      if (!found.some(({ name }) => name === backlog.stream))
        found.push(await profile(backlog.stream, await backlogReader(database, backlog)));
    return found;
  }
  await sample(database, source, async (data) => {
    if ('records' in data) {
      for (const [name, { read }] of await nameStreams(context, data.records)) found.push(await profile(name, read));
    } else if ('changes' in data) {
      for (const [name, { fields }] of await nameStreams(context, data.changes)) {
        const names = await context.store.namesFor(columnNamespace({ source: source.name, name }), fields);
        const columns = fields.map(({ label, type = 'text' }, index) => ({ name: names[index]!, label, type }));
        found.push({ ...describe(source, name, { columns: [], detected: {}, notes: [] }), columns });
      }
    } else {
      await withUnpacker(
        async (unpacker) => {
          for (const [name, parts] of await sortIntoStreams(context, data.files, unpacker)) {
            const read = parts.length > 0 && partReader(parts.at(-1)!, settingsOf(source.spec, name));
            if (read) found.push({ ...(await profile(name, read)), files: parts.map(({ path }) => path) });
          }
        },
        await FileVersions.read(database, source.name),
      );
    }
  });
  return found;
}

/** For a source that is being defined: its streams, if its kind can tell at once. Their names are stored. */
export async function listStreams(database: Database, source: SourceDefinition): Promise<string[]> {
  const files = await kindOf(source.spec).listFiles?.(source);
  if (!files) return [];
  const context = { database, source, store: { loads: 'audit.loads', namesFor: storingNamer(database) } };
  return withUnpacker(async (unpacker) => [...(await sortIntoStreams(context, files, unpacker)).keys()]);
}

function inMemory(database: Database, source: SourceDefinition): StreamContext {
  return { database, source, store: { loads: 'audit.loads', namesFor: inMemoryNamer(database.catalog) } };
}

async function sample(database: Database, definition: SourceDefinition, use: Loader): Promise<void> {
  const [kind, source] = [kindOf(definition.spec), await openSource(database, definition)];
  await (kind.sample ? kind.sample(source, use) : kind.read?.(source, use));
}

function uploadsOf({ catalog }: Database, { name }: SourceDefinition): Promise<Load[]> {
  const where = { source: name, status: 'current', settled_with: null };
  return catalog.load.findMany({ where, orderBy: { arrival: 'asc' } });
}

async function countUploads(database: Database, source: SourceDefinition): Promise<string> {
  const files = (await uploadsOf(database, source)).filter(({ events }) => !events);
  const waiting = sum((await readBacklogs(database.pool, source.name)).map(({ amount }) => amount));
  const events = waiting > 0 ? `, and ${count(waiting, 'event')} that no run has taken yet` : '';
  return `It holds ${count(files.length, 'uploaded file')}${events}.`;
}

function describe(source: SourceDefinition, name: string, profile: LoadProfile): DiscoveredStream {
  const { columns, detected, notes } = profile;
  return {
    name,
    table: `silver.${defaultTableName(source, name, isOneStream)}`,
    ...(Object.keys(detected).length > 0 && { detected }),
    ...(notes.length > 0 && { notes }),
    columns: columns
      .filter((column) => !isMargin(column))
      .map((column) => ({ name: column.name, label: column.label, ...describeValues(column) })),
  };
}
