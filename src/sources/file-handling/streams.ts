import picomatch from 'picomatch';
import Type, { type Static } from 'typebox';
import { Closed, Mode, Named } from '../../definitions/common.ts';
import { groupBy } from '../../platform/collections.ts';
import { CupelError } from '../../platform/errors.ts';
import { namesFor } from '../../sql/name-registry.ts';
import { sqlName } from '../../sql/naming.ts';
import { streamScope } from '../../warehouse/bronze/streams.ts';
import { isDataFile, stemOf } from '../formats/read-file.ts';
import { pickSettings, type ReadSettings, readSettings } from '../formats/settings.ts';
import type { SourceContext } from '../source.ts';
import type { StoredFile } from './store.ts';

const FileStream = Closed(
  {
    glob: Type.Optional(
      Type.String({
        minLength: 1,
        maxLength: 500,
        description: 'Such as orders*.csv. By default, the file named after the stream.',
      }),
    ),
    mode: Type.Optional(Mode),
    ...readSettings,
  },
  { title: 'FileStream' },
);

/** What every source of files takes. */
export const fileSettings = {
  streams: Type.Optional(Named(FileStream, { description: 'By default each file is a stream, named after its stem.' })),
  mode: Type.Optional(Mode),
  ...readSettings,
};
const FileSettings = Closed({ kind: Type.String(), ...fileSettings });
export type FileSpec = Static<typeof FileSettings>;

export function settingsOf(spec: FileSpec, stream: string): ReadSettings {
  return pickSettings(spec, spec.streams?.[stream]);
}

/** Sorts files into the source's streams. A declared stream is there even if no file is. */
export async function filesByStream<File extends Pick<StoredFile, 'path' | 'folder'>>(
  { database, source }: SourceContext<FileSpec>,
  files: File[],
): Promise<Map<string, File[]>> {
  const nameOf = ({ path, folder }: File): string => (folder ? path.slice(folder.path.length + 1) : path);
  if (source.spec.streams) {
    return new Map(
      Object.entries(source.spec.streams).map(([name, { glob }]) => {
        // Windows saves ORDERS.CSV as readily as orders.csv.
        const matches = glob
          ? picomatch(glob, { nocase: true })
          : (path: string): boolean => isDataFile(path) && sqlName(stemOf(path)) === sqlName(name);
        return [name, files.filter((file) => matches(nameOf(file)))];
      }),
    );
  }
  const byStem = [
    ...groupBy(
      files.filter(({ path }) => isDataFile(path)),
      (file) => stemOf(nameOf(file)),
    ),
  ];
  const twins = byStem.find(([, some]) => new Set(some.map(nameOf)).size > 1)?.[1];
  if (twins) {
    throw new CupelError(
      'invalid_definition',
      `sources.${source.name}: ${twins.map(({ path }) => path).join(' and ')} would both be the same stream. Keep one, or declare \`streams\`.`,
    );
  }
  const names = await namesFor(
    database,
    streamScope(source.name),
    byStem.map(([label]) => ({ label })),
  );
  return new Map(byStem.map(([, some], index) => [names[index]!, some]));
}
