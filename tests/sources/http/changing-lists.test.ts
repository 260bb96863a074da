import { describe, expect, it } from 'vitest';
import type { HttpSource } from '../../../src/sources/http/schema.ts';
import { direct } from './support.ts';

type Item = { n: number; v: number };
const PAGINGS = {
  page: { kind: 'page', start: 0 },
  offset: { kind: 'offset' },
} as const;

/** Records in pages of three, whose `v` counts all changes. `change` is called before the page `at` is first given. */
async function list(
  paging: HttpSource['paging'],
  id: string,
  at: number,
  change: (items: Item[]) => void,
  hasTotal = false,
) {
  const items = Array.from({ length: 7 }, (_item, index) => ({ n: index + 1, v: index + 1 }));
  let hasChanged = false;
  const api = await direct(
    ({ url: { searchParams: query } }, response) => {
      const from = Number(query.get('offset') ?? Number(query.get('page')) * 3);
      if (from === at * 3 && !hasChanged) change(items);
      hasChanged ||= from === at * 3;
      const found = items.filter(({ v }) => v > Number(query.get('since')));
      if (hasTotal) response.setHeader('x-total-count', found.length);
      return found.slice(from, from + 3).map(({ n, v }) => ({ [id]: n, v }));
    },
    { mode: 'merge', query: { since: '{{cursor}}' }, cursor: { field: 'v', start: 0 }, paging },
  );
  const table = new Map<number, number>();
  const sync = async () => {
    const { rows } = await api.read();
    expect(new Set(rows.map((row) => row[id])).size).toBe(rows.length);
    for (const row of rows) table.set(Number(row[id]), Number(row.v));
    return rows;
  };
  return { ...api, sync, stale: () => items.filter(({ n, v }) => table.get(n) !== v) };
}

describe.each(Object.values(PAGINGS))('a cursor, with pages by $kind', (paging) => {
  it.each([
    ['id', 1, 1],
    ['id', 2, 1],
    ['id', 2, 4],
    ['number', 1, 2],
    ['number', 2, 4],
  ])('misses no record known by %s, when before page %i the first %i are deleted', async (id, at, amount) => {
    const { sync, stale } = await list(paging, id, at, (items) => items.splice(0, amount));
    await sync();
    expect(stale()).toEqual([]);
  });

  it('misses no record when one comes as another goes, so that the total stays', async () => {
    const swap = (items: Item[]) => items.shift() && items.push({ n: 8, v: 8 });
    const { sync, stale } = await list(paging, 'id', 1, swap, true);
    await sync();
    expect(stale()).toEqual([]);
  });

  it('does not pass a change to a page that was read, though the values happen to ascend', async () => {
    const { sync, stale } = await list(paging, 'id', 1, (items) => {
      items[0].v = 8;
      items.push({ n: 8, v: 9 });
    });
    await sync();
    await sync();
    expect([stale(), await sync()]).toEqual([[], []]);
  });
});

it('reads records without ids once, if they differ in every reply', async () => {
  let calls = 0;
  const api = await direct(({ url }) => (Number(url.searchParams.get('page')) < 3 ? [{ v: 1, served: ++calls }] : []), {
    mode: 'merge',
    query: { since: '{{cursor}}' },
    cursor: { field: 'v', start: 0 },
    paging: PAGINGS.page,
  });
  expect((await api.read()).rows).toHaveLength(3);
});

it('starts a cursor over once its paging is mended', async () => {
  const { spec, sync, stale, requests } = await list({ kind: 'none' }, 'id', 9, () => undefined);
  await sync();
  spec.paging = PAGINGS.page;
  await sync();
  expect([requests.at(-1).url.searchParams.get('since'), stale()]).toEqual(['0', []]);
});

it.each<[string, Partial<HttpSource>]>([
  ['an interval', { query: { day: '{{interval.start_date}}' } }],
  [
    'a child of a cursor',
    {
      streams: {
        owners: { path: '/owners?since={{cursor}}', cursor: { field: 'id', start: 0 }, paging: { kind: 'none' } },
        items: { parent: 'owners', path: '/{{parent.id}}' },
      },
    },
  ],
])('misses no record of %s, which is read only once', async (_name, settings) => {
  const items = [1, 2, 3, 4, 5].map((id) => ({ id }));
  const api = await direct(
    ({ url }) => {
      const from = Number(url.searchParams.get('offset'));
      if (from > 0 && items.length === 5) items.shift();
      return url.pathname.endsWith('owners') ? [{ id: 1 }] : items.slice(from, from + 2);
    },
    { mode: 'merge', paging: PAGINGS.offset, ...settings },
  );
  expect(await api.ids()).toEqual([1, 2, 3, 4, 5]);
});

it('goes on from the last of ascending ids', async () => {
  const api = await direct(({ url }) => [[{ id: 1 }], [{ id: 2 }]][Number(url.searchParams.get('page'))] ?? [], {
    mode: 'merge',
    query: { since: '{{cursor}}' },
    cursor: { field: 'id', start: 0 },
    paging: PAGINGS.page,
  });
  await api.read();
  await api.read();
  expect(api.requests.at(-1).url.searchParams.get('since')).toBe('2');
});
