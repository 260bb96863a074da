import { expect } from 'vitest';
import { type Cupel, stepOf } from '../support/cupel.ts';
import { afterTest, uniqueName } from '../support/sandbox.ts';
import { Base, type Table } from './stand-in/base.ts';
import { startAirtable, TOKEN } from './stand-in/server.ts';

export const QUICK = { per_second: 400, penalty: '100ms' };
let seed = 0;

/** A stand-in for `base`. Its rate is well above the tests', so that a busy machine causes no 429. */
export async function quickAirtable(base: Base) {
  const server = await startAirtable(base, { perSecond: 2 * QUICK.per_second, penaltyMs: 100 });
  afterTest(() => server.close());
  return server;
}

/** A stand-in base, and a source of its own for it in a service that tests share. */
export async function airtable(cupel: Cupel, settings = {}, base = new Base(++seed)) {
  const server = await quickAirtable(base);
  const spec = { kind: 'airtable', base: base.id, token: TOKEN, endpoint: server.endpoint, rate_limit: QUICK };
  return { base, server, spec, ...(await defineSource(cupel, { ...spec, ...settings })) };
}

export async function defineSource(cupel: Cupel, spec: object) {
  const name = uniqueName('s');
  const define = (settings = {}, tables = {}) =>
    cupel.apply(JSON.stringify({ sources: { [name]: { ...spec, ...settings } }, tables }), name);
  await define();
  const request = { sources: [name] };
  return {
    name,
    define,
    remove: () => cupel.client.DELETE('/v1/sources/{name}', { params: { path: { name } } }),
    sync: (more = {}) => cupel.succeeds({ ...request, ...more }),
    blocks: async () => (await cupel.blocks(request)).error!.message,
    fails: async () => (await cupel.fails(request)).error!.message,
    callsOf: (run) => stepOf(run, `source.${name}`).rows.api_calls,
    /** In `sql`, @orders stands for the table of the stream orders. */
    rows: (sql: string, values?: unknown[]) => cupel.rows(sql.replaceAll('@', `silver.${name}_`), values),
    drift: () =>
      cupel.rows(`SELECT change, column_name, detail FROM audit.drift WHERE starts_with(table_name, $1) ORDER BY id`, [
        `bronze.${name}_`,
      ]),
    contents: () => contentsOf(cupel, name),
  };
}

/** Every published row of a source, by the ids of its tables and fields, so that names do not matter. */
export async function contentsOf(cupel: Cupel, source: string) {
  const bound = (scope: string) => cupel.rows('SELECT name, external FROM cupel.names WHERE scope = $1', [scope]);
  const contents: Record<string, any[]> = {};
  for (const [stream, id] of await bound(`${source}:streams`)) {
    const ids = Object.fromEntries(await bound(`${source}:columns:${stream}`));
    const table = await cupel.value(
      `SELECT node FROM cupel.publications JOIN cupel.streams ON shape ->> 'stream' = 'bronze.' || table_name
       WHERE (source, name) = ($1, $2)`,
      [source, stream],
    );
    const rows = await cupel.rows(
      `SELECT row_to_json(t) FROM ${table} t ORDER BY _record_id COLLATE "C"${id.startsWith('fld') ? ', position' : ''}`,
    );
    contents[id] = rows.map(([{ _load_id, _line, ...row }]) =>
      Object.fromEntries(Object.entries(row).map(([column, value]) => [ids[column] ?? column, value])),
    );
  }
  return contents;
}

/** Adds `count` records, and lets an hour pass, so that none of them is a recent change. */
export function fill(base: Base, table: Table, count: number, cells = (index: number): any => ({ Name: `n${index}` })) {
  const ids = Array.from({ length: count }, (_record, index) => base.create(table, cells(index)));
  base.advance(3_600_000);
  return ids;
}

export function expectNoRefusal(server) {
  expect(server.calls.filter(({ status }) => status >= 400)).toEqual([]);
}

export const computed = (type: string, result: string | null, compute?) => ({
  type,
  options: { isValid: result !== null, result: result && { type: result } },
  compute,
});
