import { describe, expect, it } from 'vitest';
import { cluster, lake } from './support.ts';

/** A table that refers to one on the other side. `fill` gives either of them a row for each id. */
async function start(onEngine: 'parent' | 'child') {
  const cupel = await lake();
  const project = (hasChild = true) => {
    const names = { parent: 'parent', child: hasChild ? 'child' : 'other' };
    const local = names[onEngine === 'child' ? 'parent' : 'child'];
    const from = (table: string) => `from: ${table === onEngine ? 'web' : 'shop'}.${table}, key: id`;
    return `
sources:
  shop: { kind: files, path: ., streams: { ${local}: { glob: ${local}.csv } } }
  web: { kind: engine, engine: lake, streams: { ${names[onEngine]}: { table: iceberg.raw.t } } }
tables:
  parent: { ${from('parent')} }
  ${hasChild ? `child: { ${from('child')}, references: { parent_id: { table: parent, then: block } } }` : ''}`;
  };
  const fill = async (table: string, ids: number[]) => {
    if (table !== onEngine)
      return cupel.write({ [`${table}.csv`]: `id,parent_id\n${ids.map((id) => `${id},${id}\n`).join('')}` });
    await cupel.trino(`CREATE OR REPLACE TABLE iceberg.raw.t AS SELECT id, id AS parent_id FROM (VALUES ${ids}) t(id)`);
  };
  await fill('parent', [1, 2, 3]);
  await fill('child', [1, 2]);
  await cupel.define(project());
  await cupel.succeeds();
  return { ...cupel, project, fill };
}

describe.skipIf(!cluster).each(['parent', 'child'] as const)(
  'a blocking reference with its %s on the engine',
  (side) => {
    it('outlasts a rollback, and a time without its definition', async () => {
      const cupel = await start(side);
      const rollBack = async ({ id }: { id: string }) =>
        (await cupel.client.POST('/v1/runs/{id}/rollback', { params: { path: { id }, query: { wait: true } } })).data;
      await cupel.fill('parent', [1, 2, 3, 4]);
      const added = await cupel.succeeds();
      await cupel.fill('child', [1, 4]);
      const moved = await cupel.succeeds();
      expect((await rollBack(added)).error?.message).toMatch(/cannot be rolled back.*parent_id_reference/);
      await cupel.fill('parent', [1, 3, 4]);
      const removed = await cupel.succeeds({ force: true });
      expect((await rollBack(moved)).error?.message).toMatch(/cannot be rolled back.*parent_id_reference/);
      expect(await cupel.stored()).toEqual([`silver_${side}`, 'versions']);
      await cupel.rollBack(removed.id);

      await cupel.define(cupel.project(false));
      await cupel.fill('parent', [1, 2, 3, 5]);
      await cupel.succeeds({ force: true, select: ['silver.parent'] });
      await cupel.define(cupel.project());
      expect((await cupel.blocks()).error.message).toContain('parent_id_reference');
      await cupel.fill('parent', [1, 2, 3, 4, 5]);
      await cupel.succeeds({ force: true });
    });
  },
);
