import Type from 'typebox';
import { Closed } from '../../definitions/common.ts';
import { groupBy } from '../../platform/collections.ts';
import { count } from '../../platform/wording.ts';
import { currentLoads } from '../../warehouse/bronze/loads.ts';
import { fileSettings } from '../file-handling/streams.ts';
import { describeStream } from '../preview.ts';
import type { SourceKind } from '../source.ts';

export const upload: SourceKind = {
  schema: Closed(
    { kind: Type.Literal('upload'), ...fileSettings },
    { title: 'UploadSource', description: 'Files sent to PUT /v1/sources/{name}/files/{file}.' },
  ),
  test: async ({ database, source }) =>
    `It holds ${count((await currentLoads(database.pool, [source.name])).length, 'uploaded file')}.`,
  async discover(context) {
    const streams = groupBy(await currentLoads(context.database.pool, [context.source.name]), (load) => load.stream);
    return [...streams].map(([stream, loads]) => ({
      ...describeStream(context, stream, loads.at(-1)!.columns),
      files: loads.map(({ file }) => file),
    }));
  },
};
