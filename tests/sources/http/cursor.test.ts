import { beforeAll, describe, expect, it } from 'vitest';
import { mayGoOn } from '../../../src/ingest/records/extract.ts';
import type { HttpSource } from '../../../src/sources/http/schema.ts';
import { type Cupel, startCupel, stepOf } from '../../support/cupel.ts';
import { startHttp } from '../../support/http-server.ts';
import { afterFile, afterTest } from '../../support/sandbox.ts';
import { defineSource, week } from '../../support/sources.ts';
import { direct, status } from './support.ts';

describe('the next value of a cursor', () => {
  /** What is sent in the read after one that gave these pages. */
  async function after(start: string | number, pages: unknown[][], more: Partial<HttpSource> = {}, headers = {}) {
    const api = await direct(
      ({ url }, response) =>
        status(
          response,
          200,
          (pages[Number(url.searchParams.get('page'))] ?? []).map((at) => ({ at })),
          headers,
        ),
      {
        mode: 'merge',
        query: { since: '{{cursor}}' },
        cursor: { field: 'at', start },
        paging: { kind: 'page', start: 0 },
        ...more,
      },
    );
    await api.read();
    await api.read();
    return api.requests.at(-1).url.searchParams.get('since');
  }
  const START = '2020-01-01T00:00:00Z';

  it.each<[string | number, unknown[][], string, Partial<HttpSource>?]>([
    [START, [['2025-01-01T10:00:00Z'], ['2025-01-01T11:00:00+02:00', null]], '2025-01-01T10:00:00Z'],
    [START, [['2025-01-01T00:30:00.123456+0200']], '2024-12-31T23:30:00.123456+0200', { lookback: '1h' }],
    [START, [[]], START, { lookback: '1h' }],
    [START, [['2019-01-01T00:00:00Z']], START],
    [
      START,
      [['2025-01-01T10:00:00Z']],
      '1735725600000 2025-01-01',
      { query: { since: '{{cursor.milliseconds}} {{cursor.date}}' } },
    ],
    ['2020-01-01', [['2025-03-01', '2999-01-01']], '2025-02-28'],
    [0, [[1735725600, 1735725000]], '1735722000', { lookback: '1h' }],
    [0, [[9, 10, '9007199254740992', '9007199254740993']], '9007199254740993'],
    [
      0,
      [
        [5, 3],
        [9, 4],
      ],
      '5',
    ],
    [0, [[5000000001, 5000000002]], '5000000002'],
    ['A', [['B', 'C'], ['D']], 'C'],
  ])('from %s, after %j, is %s', async (start, pages, expected, more) => {
    expect(await after(start, pages, more)).toBe(expected);
  });

  it('lies before the read began, by the API’s clock, whatever the records say', async () => {
    const began = Date.now();
    const inSeconds = Number(await after(0, [[1735725600, 4102444800]])) * 1000;
    const date = new Date(began - 3_600_000).toUTCString();
    const lagging = Date.parse(await after(START, [['2999-01-01T00:00:00Z']], {}, { date })) + 3_600_000;
    for (const time of [inSeconds, lagging]) expect(Math.abs(time - (began - 60_000))).toBeLessThan(30_000);
  });

  it('is refused if the field is missing, or of another kind', async () => {
    await expect(after(0, [[1]], { cursor: { field: 'other', start: 0 } })).rejects.toThrow('no field other');
    await expect(after(START, [[1735725600]])).rejects.toThrow('is a time, but a record has a number');
  });

  it('is kept for each item', async () => {
    const api = await direct(({ url }) => [{ at: Number(url.searchParams.get('n')) * 10 }], {
      mode: 'merge',
      concurrency: 1,
      for_each: [{ n: 1 }, { n: 2 }],
      query: { n: '{{item.n}}', since: '{{cursor}}' },
      cursor: { field: 'at', start: 0 },
    });
    await api.read();
    api.spec.for_each.push({ n: 3 });
    await api.read();
    expect(api.requests.slice(2).map(({ url }) => url.searchParams.get('since'))).toEqual(['10', '20', '0']);
  });
});

it('does not go on once settled loads, which the cursor does not list, are back in the ledger', () => {
  const ledger = (...statuses: string[]) =>
    statuses.map((one, id) => ({ id, status: one, verdict: 'accepted' })) as never;
  expect(mayGoOn(ledger('current', 'discarded', 'current'), new Set([0, 2]))).toBe(true);
  expect(mayGoOn(ledger('current', 'discarded', 'current', 'current'), new Set([0, 3]))).toBe(false);
});

describe('in runs', () => {
  let cupel: Cupel;
  const cleanup = afterFile();
  beforeAll(async () => void (cupel = await startCupel({ cleanup })));

  /** Deals, whose version `v` counts all changes, and one note for each. */
  async function crm() {
    const deals = [1, 2, 3].map((id) => ({ id, v: id, amount: 10 }));
    const faults = new Map<string, number>();
    const server = await startHttp(afterTest, ({ url }, response) => {
      if (faults.has(url.pathname)) return status(response, faults.get(url.pathname));
      const deal = deals.find(({ id }) => url.pathname === `/deals/${id}/notes`);
      return deal
        ? [{ id: 1, text: `at ${deal.v}` }]
        : deals.filter(({ v }) => v > Number(url.searchParams.get('since')));
    });
    const spec = (more = '') => `{ kind: http, url: "${server.address}", mode: merge, retries: 0, streams: { ${more}
      deals: { path: /deals, query: { since: "{{cursor}}" }, cursor: { field: v, start: 0 } },
      notes: { parent: deals, path: "/deals/{{parent.id}}/notes" } } }`;
    const source = await defineSource(cupel, spec(), 'deals');
    return {
      ...source,
      spec,
      faults,
      change: (id: number, amount: number) =>
        Object.assign(deals[id - 1], { amount, v: Math.max(...deals.map(({ v }) => v)) + 1 }),
      since: () => server.requests.findLast(({ url }) => url.pathname === '/deals').url.searchParams.get('since'),
      amounts: async () => (await source.rows('amount::int', 'id')).flat(),
      notes: () => cupel.rows(`SELECT parent_id::int, text FROM silver.${source.name}_notes ORDER BY 1`),
    };
  }

  it('moves only when every stream of a production run has landed, and records a child’s 404', async () => {
    const { name, succeeds, fails, faults, change, since, amounts, notes, inspect } = await crm();
    faults.set('/deals/1/notes', 404);
    expect((await inspect('test')).data.message).toMatch(/3 records of deals.* 1 record of notes/);
    expect((await inspect('discover')).data.streams.map(({ table, columns }) => [table, columns[0].name])).toEqual([
      [`silver.${name}_deals`, 'id'],
      [`silver.${name}_notes`, 'parent_id'],
    ]);
    expect(stepOf(await succeeds(), `bronze.${name}_notes`)).toMatchObject({
      message: expect.stringContaining('Nothing was read for 1 record of deals'),
      rows: { api_calls: 3, quarantined: 1 },
    });
    expect(
      await cupel.rows('SELECT rule, raw FROM audit.quarantine WHERE table_name = $1', [`bronze.${name}_notes`]),
    ).toEqual([['not_data', '{"parent.id":"1"}']]);

    change(2, 20);
    await succeeds({ dry_run: true });
    faults.set('/deals/2/notes', 401);
    expect((await fails()).error.message).toMatch(/In the stream notes: .* If a token has expired/);
    faults.clear();
    change(2, 20);
    expect(stepOf(await succeeds(), `bronze.${name}_deals`)).toMatchObject({
      reason: 'It reads what is new since 3.',
      rows: { read: 1 },
    });
    await succeeds();
    expect([since(), await amounts(), await notes()]).toEqual([
      '5',
      [10, 20, 10],
      [
        [2, 'at 5'],
        [3, 'at 3'],
      ],
    ]);
    const { nodes } = (await cupel.client.GET('/v1/lineage')).data;
    expect(nodes.find(({ id }) => id === `source.${name}.deals`).files).toEqual(['all']);
    await succeeds({ full_refresh: true });
    expect([since(), (await notes()).length]).toEqual(['0', 3]);
  });

  it('loses no change to a load that blocks, is discarded, or lacks a new child', async () => {
    const { name, spec, succeeds, blocks, change, since, amounts } = await crm();
    await cupel.apply(
      `sources: { ${name}: ${spec()} }
tables: { ${name}_deals: { from: ${name}.deals, rules: { negative: { when: amount < 0, then: block } } } }`,
      name,
    );
    await succeeds();
    change(1, 11);
    change(2, -1);
    await blocks();
    change(2, 22);
    await succeeds();
    expect(await amounts()).toEqual([11, 22, 10]);

    change(3, 33);
    await succeeds();
    expect(since()).toBe('6');
    const id = await cupel.value(`SELECT max(id) FROM audit.loads WHERE source = '${name}' AND stream = 'deals'`);
    expect((await cupel.client.POST('/v1/loads/{id}/discard', { params: { path: { id } } })).error).toBeUndefined();
    await succeeds();
    expect([since(), await amounts()]).toEqual(['0', [11, 22, 33]]);
    await succeeds();
    expect(since()).toBe('7');

    await cupel.apply(
      `sources: { ${name}: ${spec('more: { parent: deals, path: "/deals/{{parent.id}}/notes" },')} }
tables: { ${name}_deals: { from: ${name}.deals } }`,
      name,
    );
    await succeeds();
    expect(await cupel.value(`SELECT count(*)::int FROM silver.${name}_more`)).toBe(3);
  });

  it('reads a parent for its child’s sake when the parent itself is left alone', async () => {
    const { address } = await startHttp(afterTest, ({ url }) => [{ id: url.searchParams.get('day') ?? 1 }]);
    const { succeeds, rows } = await defineSource(
      cupel,
      `{ kind: http, url: "${address}", streams: { days: { query: { day: "{{interval.start_date}}" }, mode: replace },
         parts: { parent: days, path: "/{{parent.id}}", mode: merge } } }`,
      'parts',
    );
    for (const start of ['2025-01-12', '2025-01-05']) await succeeds({ interval: week(start) });
    expect((await rows('parent_id')).flat()).toEqual(['2025-01-05', '2025-01-12']);
  });
});
