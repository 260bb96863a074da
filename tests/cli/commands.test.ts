import path from 'node:path';
import getPort from 'get-port';
import { describe, expect, it } from 'vitest';
import { strictClient } from '../support/cupel.ts';
import { cupel, serve } from '../support/process.ts';
import { afterTest } from '../support/sandbox.ts';
import { terminal } from '../support/terminal.ts';

describe('cupel run', () => {
  it('gives well-typed tables for a folder without definitions, on an empty database', async () => {
    const box = await terminal(
      { 'My Shop/orders.csv': 'id,zip,total,day\n1,01037,9.90,2026-01-05\n', 'My Shop/README.md': 'hello' },
      { migrated: false },
    );
    expect(await box.cupel('run', 'My Shop')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/silver\.my_shop_orders +1.*Run succeeded/s),
    });
    expect(await box.types('silver.my_shop_orders')).toEqual({
      id: 'integer',
      zip: 'text',
      total: 'numeric',
      day: 'date',
    });
    const { stdout } = await box.cupel('sql', '--json', 'SELECT id, zip, total, day FROM silver.my_shop_orders');
    expect(JSON.parse(stdout)).toEqual([{ id: 1, zip: '01037', total: '9.90', day: '2026-01-05' }]);
  });

  it('reads paths and models beside cupel.yaml, and exits 3 when blocked and 1 when failed', async () => {
    const box = await terminal({
      'shop/cupel.yaml':
        'sources: { shop: { kind: files, path: data } }\nmodels: { ratio: { rules: { negative: { when: r < 0, then: block } } } }',
      'shop/models/ratio.sql': 'SELECT 10 / n AS r FROM silver.shop_a;\n',
      'shop/data/a.csv': 'n\n-1\n',
    });
    const blocked = await box.cupel('run', 'shop', '--json');
    expect([blocked.code, JSON.parse(blocked.stdout).status]).toEqual([3, 'blocked']);
    box.write({ 'shop/data/a.csv': 'n\n0\n' });
    expect(await box.cupel('run', 'shop')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('gold.ratio: division by zero'),
    });
  });

  it('exits 2 for bad usage or definitions, naming the place', async () => {
    const box = await terminal({
      'a/cupel.yaml': 'tables:\n  t:\n    from: s.t\n    kye: id\n',
      'b/cupel.yaml': 'sources: { s: { kind: files, path: data } }',
      'c/cupel.yaml': 'a: [',
    });
    const cases = [
      [['run'], 'missing required argument'],
      [['run', 'gone'], `${path.join(box.folder, 'gone')} does not exist`],
      [['run', 'a'], 'cupel.yaml, line 4, column 10: tables.t.kye: Unknown key "kye". Did you mean "key"?'],
      [
        ['run', 'b'],
        `${path.join(box.folder, 'b/data')} does not exist. A path in cupel.yaml is relative to that file`,
      ],
      [['run', 'c'], 'cupel.yaml, line 1'],
    ];
    for (const [args, message] of cases) {
      const { code, stderr } = await box.cupel(...args);
      expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
      expect(stderr).not.toMatch(/^\s+at /m);
    }
  });
});

describe('an unreachable database', () => {
  it.each([['run', import.meta.dirname], ['serve'], ['sql', 'SELECT 1'], ['doctor']])(
    'is named by %s, with the likely fix',
    async (...args) => {
      const port = await getPort();
      const { code, stdout, stderr } = await cupel(args, {
        DATABASE_URL: `postgres://me:hunter2@localhost:${port}/db`,
      });
      expect(code).toBe(1);
      expect(stdout + stderr).toMatch(new RegExp(`localhost:${port}.*Inside a container`));
      expect(stdout + stderr).not.toMatch(/hunter2|^\s+at /m);
    },
  );
});

describe('cupel serve', () => {
  it('applies a project without running it, shows a new key once, and ends cleanly', async () => {
    const box = await terminal({ 'shop/a.csv': 'id\n1\n' });
    const start = async () => {
      const server = await serve([path.join(box.folder, 'shop')], { DATABASE_URL: box.url, CUPEL_ADMIN_KEY: '' });
      afterTest(() => server.stop('SIGKILL'));
      return server;
    };
    const first = await start();
    const [key] = await first.printed(/cupel_[\w-]{32}/);
    expect((await first.stop()).code).toBe(0);

    const second = await start();
    const client = strictClient(second.address, key);
    expect((await client.GET('/v1/sources')).data.items).toMatchObject([{ name: 'shop' }]);
    expect((await client.GET('/v1/runs')).data.items).toEqual([]);
    expect((await second.stop()).stdout).not.toContain('cupel_');
  });
});

describe('cupel sql and doctor', () => {
  it('show errors as messages, and control characters as text', async () => {
    const box = await terminal({});
    expect(await box.cupel('sql', 'TABLE gold.nothing')).toMatchObject({
      code: 1,
      stderr: 'relation "gold.nothing" does not exist.\n',
    });
    expect((await box.cupel('sql', `SELECT E'\\x1b[2J' AS a`)).stdout).toBe('a\n\\x1b[2J\n(1 row)\n');
  });

  it('find a source whose folder has gone', async () => {
    const box = await terminal({ 'a.csv': 'id\n1\n' });
    await box.cupel('run', 'a.csv');
    expect(await box.cupel('doctor')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/✓ Database.*✓ Source a/s),
    });
    box.write({ 'a.csv': null });
    expect(await box.cupel('doctor')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(`✗ Source a: ${box.folder}/a.csv does not exist`),
    });
  });
});
