import Type, { type Static } from 'typebox';
import { Closed } from '../../definitions/common.ts';
import { Duration, timerOf } from '../../definitions/duration.ts';
import { fingerprint } from '../../platform/hash.ts';
import type { StoredFile } from '../file-handling/listing.ts';
import { fileSettings } from '../file-handling/settings.ts';
import type { SourceKind } from '../source.ts';
import { finishedFiles } from './finished.ts';
import { listLocal } from './list.ts';
import { absolutePath, allowPath } from './paths.ts';

const FilesSource = Closed(
  {
    kind: Type.Literal('files'),
    path: Type.String({
      minLength: 1,
      description:
        'A folder or a file. Relative to cupel.yaml or, if the server has none for it, to the first of CUPEL_FILE_ROOTS.',
    }),
    quiet_for: Type.Optional(Duration('How long a file must stay unchanged to count as finished. By default 2s.')),
    ...fileSettings,
  },
  { title: 'FilesSource', description: 'Files on the server’s disk.' },
);

export const files: SourceKind<Static<typeof FilesSource>> = {
  schema: FilesSource,
  yields: 'files',
  async read(source, load) {
    const listing = await finishedFiles(source, timerOf(source.spec.quiet_for ?? '2s'));
    const unversioned = (): StoredFile[] => listing.files.map((file) => ({ ...file, version: undefined }));
    await load(source.fullRefresh ? { ...listing, files: unversioned() } : listing);
  },
  sample: async ({ spec, root }, load) => load({ location: spec.path, files: await listLocal(spec.path, root) }),
  listFiles: ({ spec, root }) => listLocal(spec.path, root),
  async validate(spec, origin, stored) {
    // An API caller may send a source back as it is, also one whose folder it could not name itself.
    const isSame = fingerprint({ ...spec, path: absolutePath(spec.path, origin) }) === fingerprint(stored?.spec);
    if (stored && isSame && 'roots' in origin) return stored;
    const { location, root } = await allowPath(spec.path, origin);
    return { spec: { ...spec, path: location }, root };
  },
};
