// What every kind of source must do. A new kind needs a fixture in fixtures.ts, and nothing here.
import { randomBytes } from 'node:crypto';
import { beforeEach, describe, expect, it } from 'vitest';
import { SOURCE_KINDS } from '../../src/sources/registry.ts';
import { arrows, lineageOf } from '../lineage/support.ts';
import { startCupel, stepOf, worked } from '../support/cupel.ts';
import { productionState, scratchSchemas } from '../support/production-state.ts';
import { FIXTURES, IS_INSTALLED, type Row } from './fixtures.ts';

const FEW: Row[] = [1, 2, 3].map((id) => ({ id, text: 'a' }));
/** Several pages, of text that does not compress, and with a new column. */
const MORE: Row[] = [
  ...FEW,
  ...Array.from({ length: 200 }, (_row, index) => ({
    id: index + 4,
    text: `x${randomBytes(600).toString('hex')}`,
    'New label': 'b',
  })),
];
/** A name is stored as soon as it is given, so that it does not depend on which run succeeds. */
const NAMES = ['cupel.names'];

async function start(kind: string) {
  const cupel = await startCupel();
  const source = await FIXTURES[kind](cupel);
  await cupel.apply(JSON.stringify({ sources: { s: source.spec } }));
  await source.hold(FEW);
  const { id, label } = source.columns ?? { id: 'id', label: 'new_label' };
  const expectMore = async (schema = 'silver') =>
    expect(
      await cupel.rows(
        `SELECT count(DISTINCT ${id})::int, count(*)::int, count(${label})::int FROM ${schema}.${source.table}`,
      ),
    ).toEqual([[203, 203, 200]]);
  return { cupel, source, expectMore };
}

/** A source on an engine lands nothing. tests/engines has its tests. */
const KINDS = Object.keys(SOURCE_KINDS).filter((kind) => kind !== 'engine');

it('has a fixture for every kind', () => {
  expect(Object.keys(FIXTURES).toSorted()).toEqual(KINDS.toSorted());
});

describe.each(KINDS)('a source of the kind %s', (kind) => {
  beforeEach(({ skip }) => skip(IS_INSTALLED[kind] === false));
  /** Otherwise its data is sent to Cupel, and it is the sending that fails or is stopped. */
  const isRead = SOURCE_KINDS[kind].read !== undefined;

  it('gives the same when read twice', async () => {
    const { cupel, source, expectMore } = await start(kind);
    for (const rows of [FEW, MORE]) {
      await source.hold(rows);
      expect(worked(await cupel.succeeds())).toContain(`silver.${source.table}`);
      // A cursor may hold the time of the last read.
      const once = await productionState(cupel, ['cupel.cursors']);
      await source.hold(rows);
      await cupel.succeeds();
      expect(await productionState(cupel, ['cupel.cursors'])).toEqual(once);
    }
    await expectMore();
  });

  it('can be tested and discovered without a trace, and has lineage', async () => {
    const { cupel, source } = await start(kind);
    const before = [await productionState(cupel), await source.remote()];
    const inspect = (how: 'test' | 'discover'): Promise<any> =>
      cupel.client.POST(`/v1/sources/{name}/${how}`, { params: { path: { name: 's' } } });
    expect((await inspect('test')).data.message).toMatch(/\b(1 [a-z]|3 records)/);
    const { streams } = (await inspect('discover')).data;
    expect([await productionState(cupel), await source.remote()]).toEqual(before);

    await cupel.succeeds();
    const table = `silver.${source.table}`;
    const names = Object.keys(await cupel.types(table));
    expect(streams).toMatchObject([
      { table, columns: expect.arrayContaining(names.map((name) => expect.objectContaining({ name }))) },
    ]);
    expect(arrows(await lineageOf(cupel, `${table}.${names.at(-1)}`)).join('\n')).toMatch(
      /^source\.s\.\S+ \S+ bronze\./m,
    );
  });

  it('lands nothing if it fails midway', async ({ skip }) => {
    const { cupel, source, expectMore } = await start(kind);
    skip(!source.holdBroken);
    await cupel.succeeds();
    const before = await productionState(cupel, NAMES);
    await source.holdBroken(MORE);
    expect(stepOf(await cupel.run(), `bronze.${source.table}`)?.status).toBe(isRead ? 'failed' : undefined);
    expect(await productionState(cupel, NAMES)).toEqual(before);
    await source.hold(MORE);
    await cupel.succeeds();
    await expectMore();
  });

  it('moves nothing in a dry run or an environment, on either side', async () => {
    const { cupel, source, expectMore } = await start(kind);
    for (const [rows, inserted] of [
      [FEW, 3],
      [MORE, 200],
    ] as const) {
      await source.hold(rows);
      const project = { project: 'test', sources: { s: { ...source.spec, ...source.tweak } } } as any;
      const before = [await productionState(cupel), await source.remote()];
      expect(stepOf(await cupel.succeeds({ dry_run: true }), `silver.${source.table}`).rows.inserted).toBe(inserted);
      await cupel.succeeds({ environment: 'dev', project });
      expect([await productionState(cupel), await source.remote()]).toEqual(before);
      expect(await scratchSchemas(cupel)).toEqual([]);
      if (rows === MORE) await expectMore('dev_silver');
      await cupel.succeeds();
    }
    await expectMore();
    await cupel.client.DELETE('/v1/environments/{name}', { params: { path: { name: 'dev' } } });
  });

  it('stops when it is cancelled', async () => {
    const { cupel, source, expectMore } = await start(kind);
    await cupel.succeeds();
    if (isRead) await source.hold(MORE);
    const before = await productionState(cupel, NAMES);
    let id: string;
    const resume = await source.stall(async () => (id = (await cupel.client.POST('/v1/runs')).data.id));
    const cancel = () => cupel.client.POST('/v1/runs/{id}/cancel', { params: { path: { id }, query: { wait: true } } });
    expect(!isRead || (await cancel()).data.status === 'cancelled').toBe(true);
    await resume();
    expect(await productionState(cupel, NAMES)).toEqual(before);
    await source.hold(MORE);
    await cupel.succeeds();
    await expectMore();
  });
});
