import { RowEncoder } from '../../formats/rows/encoder.ts';
import { count, someOf } from '../../platform/wording.ts';
import { DAY_MS } from '../intervals.ts';
import type { RecordStream, Source, SourceKind } from '../source.ts';
import { isCredential } from './credentials.ts';
import type { HttpCursor } from './cursor.ts';
import { isByInterval, streamsOf } from './endpoints.ts';
import { HttpSource } from './schema.ts';

/** Each stream's first page, for the first item and the last seven days, without retries: someone is waiting. */
async function firstPages(source: Source<HttpSource, HttpCursor>): Promise<RecordStream[]> {
  const today = Math.floor(Date.now() / DAY_MS) * DAY_MS;
  const interval = { start: new Date(today - 7 * DAY_MS), end: new Date(today) };
  const { httpData } = await import('./read.ts');
  return httpData({ ...source, spec: { ...source.spec, retries: 0 }, interval }, true).records;
}

export const http: SourceKind<HttpSource, HttpCursor> = {
  schema: HttpSource,
  yields: 'records',
  async read(source, load) {
    const [{ refuseRepeatedDay }, { httpData }] = await Promise.all([import('./validate.ts'), import('./read.ts')]);
    if (source.interval) refuseRepeatedDay(source.spec, source.interval);
    await load(httpData(source));
  },
  sample: async (source, load) => load({ records: await firstPages(source) }),
  async test(source) {
    const { url, streams } = source.spec;
    const found: string[] = [];
    for (const { name, read } of await firstPages(source)) {
      let records = 0;
      for await (const batch of read(new RowEncoder(0))) records += batch.count;
      found.push(count(records, 'record') + (streams ? ` of ${name}` : ''));
    }
    return `${URL.parse(url)?.host ?? 'The API'} answered the first request${streams ? 's' : ''} with ${someOf(found)}.`;
  },
  validate: async (spec) => (await import('./validate.ts')).checkHttpSource(spec),
  isCredential,
  renewable: (spec) => spec.auth?.oauth2?.refresh_token,
  readsByInterval: (spec) => streamsOf('', spec).some(isByInterval),
  isOneStream: (spec) => !spec.streams,
};
