import { streamNamespace } from '../../catalog/streams.ts';
import { dataAmong, stemOf } from '../../formats/read-file.ts';
import { groupBy } from '../../platform/collections.ts';
import { CupelError } from '../../platform/errors.ts';
import { select } from '../../postgres/connection.ts';
import type { StoredFile } from '../../sources/file-handling/listing.ts';
import { type FileSpec, matchersOf, settingsOf } from '../../sources/file-handling/settings.ts';
import { sqlName } from '../../sql/naming.ts';
import { relation, sql } from '../../sql/sql.ts';
import type { StreamContext } from '../job.ts';
import { isInner, isPartitioned, isWorkbook, isZip, type Part, type Unpacker, wholeFile } from './parts.ts';

export type Streams = Map<string, Part[]>;
/** Without a database, no file has been loaded before. */
type Context = Omit<StreamContext, 'database'> & { database: StreamContext['database'] | undefined };

/** Sorts files, and what is inside them, into the source's streams. A declared stream is there even if no file is. */
export async function sortIntoStreams(context: Context, files: StoredFile[], unpacker: Unpacker): Promise<Streams> {
  const spec: FileSpec = context.source.spec;
  if (!spec.streams) return streamOfEach(context, await unpacker.tables(files, spec.sheet));
  const streams: Streams = new Map();
  const wholes = files.map(wholeFile);
  for (const [name, { glob }] of Object.entries(spec.streams)) {
    const { sheet } = settingsOf(spec, name);
    const found = await (glob ? matching(unpacker, wholes, glob) : namedAfter(unpacker, wholes, name, sheet));
    const parts: Part[] = [];
    for (const part of found) parts.push(...(await chosenSheets(unpacker, part, name, sheet)));
    streams.set(name, parts);
  }
  return streams;
}

/** A glob that matches a zip takes all the data in it. One that goes on past the zip's name picks among its files. */
async function matching(unpacker: Unpacker, files: Part[], glob: string): Promise<Part[]> {
  const { matches, leadsInto } = matchersOf(glob);
  const parts: Part[] = [];
  for (const file of files) {
    if (isZip(file) && leadsInto(file.name)) {
      const members = await unpacker.members(file);
      const isWhole = matches(file.name) && !/\.zip\//i.test(glob);
      parts.push(...(isWhole ? dataAmong(members, ({ name }) => name) : members.filter(({ name }) => matches(name))));
    } else if (matches(file.name)) parts.push(file);
  }
  return parts;
}

/** The files that this stream would have if no streams were declared. A stream that names only a sheet finds it in any workbook. */
async function namedAfter(unpacker: Unpacker, files: Part[], stream: string, sheet?: string): Promise<Part[]> {
  const wanted = sqlName(stream);
  const own = files.filter(({ stem, name }) => [stem, stemOf(name)].some((one) => sqlName(one) === wanted));
  const holders = files.filter((file) => (isZip(file) || isWorkbook(file)) && wanted.startsWith(sqlName(file.stem)));
  if (own.length > 0 && !own.some(isZip)) return dataAmong(own, ({ name }) => name);
  if (own.length > 0) return matching(unpacker, own, '**');
  const inside = (await unpacker.tables(holders, sheet)).filter(({ stem }) => sqlName(stem) === wanted);
  return inside.length === 0 && sheet !== undefined ? files.filter(isWorkbook) : inside;
}

/** Of several sheets, a declared stream takes the one that it names or is named after. Otherwise its reader asks which. */
async function chosenSheets(unpacker: Unpacker, part: Part, stream: string, sheet?: string): Promise<Part[]> {
  if (part.sheet !== undefined || (sheet !== undefined && sheet !== '*')) return [part];
  const sheets = await unpacker.sheets(part);
  if (sheet === '*' || sheets.length === 1) return sheets;
  return [sheets.find((other) => sqlName(other.sheet!) === sqlName(stream)) ?? part];
}

async function streamOfEach(context: Context, parts: Part[]): Promise<Streams> {
  const { store, source } = context;
  const earlier = await earlierStreams(context, parts);
  const stems = [...new Set(parts.filter((part) => isPartitioned(part) || !earlier.has(part)).map(({ stem }) => stem))];
  const labels = stems.map((label) => ({ label }));
  const names = await store.namesFor(streamNamespace(source.name), labels);
  const byStem = new Map(stems.map((stem, index) => [stem, names[index]!]));
  const streams = groupBy(parts, (part) => (!isPartitioned(part) && earlier.get(part)) || byStem.get(part.stem)!);
  // A partition that was loaded as a table of its own goes on feeding that too.
  for (const [part, stream] of earlier) if (!streams.has(stream)) streams.set(stream, [part]);
  for (const some of streams.values()) requireOneFile(source.name, some);
  return streams;
}

export function requireOneFile(source: string, parts: Part[]): void {
  if (parts.every(isPartitioned)) return;
  if (new Set(parts.map(({ name, sheet }) => `${name}/${sheet}`)).size === 1) return;
  throw new CupelError(
    'invalid_definition',
    `sources.${source}: ${parts.map(({ path }) => path).join(' and ')} would both be the same stream. Keep one, or declare \`streams\`.`,
  );
}

/** The streams that these parts were loaded into before. A sheet or zipped file keeps its stream when others come or go. */
async function earlierStreams({ database, store, source }: Context, parts: Part[]): Promise<Map<Part, string>> {
  const inner = parts.filter((part) => isInner(part) || isPartitioned(part));
  if (!database || inner.length === 0) return new Map();
  const loads = await select<{ stream: string; file: string; sheet: string | null }>(
    database.pool,
    sql`SELECT stream, file, detected->>'sheet' AS sheet FROM ${relation(store.loads)} WHERE source = ${source.name} AND status = 'current'
     ORDER BY CASE WHEN file LIKE '%=%/%' THEN length(stream) END, id`,
  );
  const depth = inner[0]!.folder?.path.split('/').length ?? 0;
  // If two streams have the same partition, the later row wins: the stream with the longer name, which is named after the file.
  const streams = new Map<string, string>();
  for (const { stream, file, sheet } of loads) {
    const name = file.split('/').slice(depth).join('/');
    streams.set(sheet === null || name.endsWith(`/${sheet}`) ? name : `${name}/${sheet}`, stream);
  }
  const earlier = new Map<Part, string>();
  for (const part of inner) {
    const stream = streams.get(part.sheet === undefined ? part.name : `${part.name}/${part.sheet}`);
    if (stream) earlier.set(part, stream);
  }
  return earlier;
}
