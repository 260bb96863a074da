import type { ServerResponse } from 'node:http';
import { rowsOf } from '../../../src/formats/rows/decode.ts';
import { RowEncoder } from '../../../src/formats/rows/encoder.ts';
import { httpData } from '../../../src/sources/http/read.ts';
import type { HttpSource } from '../../../src/sources/http/schema.ts';
import { checkHttpSource } from '../../../src/sources/http/validate.ts';
import { startHttp } from '../../support/http-server.ts';
import { afterTest, uniqueName } from '../../support/sandbox.ts';

export type Answer = Parameters<typeof startHttp>[1];

/** Sets the status, and gives the body. */
export function status(response: ServerResponse, code: number, body: unknown = {}, headers = {}) {
  response.writeHead(code, headers);
  return body;
}

/** A source whose reads go as far as rows, without a database. Each goes on from the cursor of the last that succeeded. */
export async function direct(
  answer: Answer,
  settings: Partial<HttpSource> | ((address: string) => Partial<HttpSource>),
) {
  const server = await startHttp(afterTest, answer);
  const own = typeof settings === 'function' ? settings(server.address) : settings;
  const spec: HttpSource = { kind: 'http', url: `${server.address}/v1`, retries: 0, ...own };
  checkHttpSource(spec);
  const name = uniqueName('api');
  const streams = new Map(Object.keys(spec.streams ?? { [name]: 0 }).map((stream) => [stream, { isSynced: true }]));
  let cursor: unknown;
  /** The rows of each stream, and those of the last as `rows`. */
  const read = async () => {
    const interval = { start: new Date(0), end: new Date(86_400_000) };
    const data = httpData({ name, spec, cursor, streams, interval, signal: new AbortController().signal } as never);
    const found: Record<string, any[]> = { rejects: [] };
    for (const stream of data.records) {
      const rows = (found.rows = found[stream.name] = []);
      for await (const batch of stream.read(new RowEncoder(0))) {
        for (const { cells } of rowsOf(batch))
          rows.push(Object.fromEntries(batch.fields.map(({ label }, at) => [label, cells[at]])));
        found.rejects.push(...batch.rejects);
      }
    }
    cursor = (await data.checkpoint?.())?.cursor;
    return found;
  };
  const ids = async () => (await read()).rows.map(({ id }) => Number(id));
  return { ...server, spec, read, ids };
}
