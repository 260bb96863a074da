// The columns of local files, read without landing them and without needing the catalog.
import { bindNames, inMemoryNamer, type Namer, readBindings } from '../catalog/names.ts';
import { columnNamespace } from '../catalog/streams.ts';
import type { SourceSpec } from '../definitions/common.ts';
import type { Definition } from '../definitions/definitions.ts';
import type { Load } from '../plan/loads.ts';
import type { Database } from '../postgres/database.ts';
import { settingsOf } from '../sources/file-handling/settings.ts';
import { kindOf } from '../sources/registry.ts';
import { partReader, withUnpacker } from './files/parts.ts';
import { sortIntoStreams } from './files/streams.ts';
import { profileLoad } from './profile.ts';

const MOST_FILES = 50;
const SAMPLE_ROWS = 2000;

export interface Headers {
  /** The start of each file, as the load that it would be. */
  loads: Load[];
  /** Whether what was left unread can hold no other column. */
  isComplete: boolean;
  /** Whether nothing was left unread. */
  isWhole: boolean;
}

/** Undefined if the stream has no files that can be listed at once. Throws if they cannot be read. */
export async function readHeaders(
  database: Database | undefined,
  source: Definition<SourceSpec>,
  stream: string,
): Promise<Headers | undefined> {
  const files = await kindOf(source.spec).listFiles?.(source);
  if (!files) return undefined;
  const namesFor: Namer = database
    ? inMemoryNamer(database.catalog)
    : (_namespace, fields) => Promise.resolve(bindNames(fields, []).names);
  const namespace = columnNamespace({ source: source.name, name: stream });
  const bindings = database ? await readBindings(database.catalog, namespace) : [];
  return withUnpacker(async (unpacker) => {
    const context = { database, source, store: { loads: 'audit.loads', namesFor } };
    const parts = (await sortIntoStreams(context, files, unpacker)).get(stream) ?? [];
    const loads: Load[] = [];
    let isComplete = parts.length <= MOST_FILES;
    for (const [id, part] of parts.slice(-MOST_FILES).entries()) {
      let rows = 0;
      const read = partReader(part, settingsOf(source.spec, stream));
      const { columns, detected } = await profileLoad(read, bindings, ({ count }) => (rows += count) < SAMPLE_ROWS);
      // Any later record of JSON may bring a new field.
      if (rows >= SAMPLE_ROWS && String(detected.format).includes('json')) isComplete = false;
      bindings.push(
        ...bindNames(
          columns.map(({ label }) => ({ label })),
          bindings,
        ).added,
      );
      const counts = { rows_read: rows, rows_loaded: rows, rows_quarantined: 0 };
      loads.push({ id, source: source.name, stream, file: part.path, columns, ...counts });
    }
    const isWhole = isComplete && loads.every(({ rows_read }) => rows_read < SAMPLE_ROWS);
    return loads.some(({ columns }) => columns.length > 0) ? { loads, isComplete, isWhole } : undefined;
  });
}
