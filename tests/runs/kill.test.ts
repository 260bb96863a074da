import { expect, it } from 'vitest';
import { strictClient } from '../support/cupel.ts';
import { serve } from '../support/process.ts';
import { afterTest, csv, eventually, sandbox } from '../support/sandbox.ts';

const ROWS = 2000;
const PROJECT = `
sources: { shop: { kind: files, path: data } }
tables:
  parents: { from: shop.parents, key: id }
  children: { from: shop.children, key: id, references: { id: { table: parents, then: block } } }
models:
  joined: { key: id, sql: "SELECT id, parents.version + children.version AS version FROM silver.parents JOIN silver.children USING (id)" }`;

/** The statements during which the process is killed: one from each stage of a run, and a lock that holds it there. */
const MOMENTS = [
  ['COPY "bronze"."shop_parents"', 'LOCK bronze.shop_parents IN SHARE MODE'],
  ['CREATE TYPE "cupel_work%silver"."_old_row_type_children"', 'LOCK silver.children'],
  ['SET%CREATE TABLE "cupel_work%gold"."_step', 'LOCK gold.joined'],
  ['UPDATE "silver"."children"', 'SELECT FROM silver.children FOR SHARE'],
  ['INSERT INTO "cupel"."publications"', 'LOCK cupel.publications IN SHARE MODE'],
];
const WAITING = `SELECT true FROM pg_stat_activity WHERE datname = current_database() AND query LIKE $1 || '%' AND wait_event_type = 'Lock'`;

it(
  'a process killed at any stage of a run leaves the last publish whole, and the next run succeeds',
  { timeout: 240_000 },
  async () => {
    const box = await sandbox();
    const useVersion = (version) => {
      const content = csv('id,version', ROWS, (id) => `${id},${version}`);
      box.write({ 'cupel.yaml': PROJECT, 'data/parents.csv': content, 'data/children.csv': content });
    };
    const start = async () => {
      const server = await serve([box.folder], { DATABASE_URL: box.url });
      afterTest(() => server.stop('SIGKILL'));
      return { ...server, client: strictClient(server.address) };
    };
    const publishedVersion = async () => {
      const versions = await box.rows(`SELECT version, count(*)::int FROM (SELECT version FROM silver.parents UNION ALL
      SELECT version FROM silver.children UNION ALL SELECT version / 2 FROM gold.joined) everything GROUP BY 1`);
      expect(versions).toEqual([[expect.any(Number), 3 * ROWS]]);
      return versions[0][0];
    };
    const runToEnd = async ({ client }) =>
      expect((await client.POST('/v1/runs', { params: { query: { wait: true } } })).data.status).toBe('succeeded');

    const holder = await box.session();
    let version = 1;
    useVersion(version);
    let server = await start();
    await runToEnd(server);

    for (const [moment, obstacle] of MOMENTS) {
      useVersion(++version);
      await holder(`BEGIN; ${obstacle}`);
      await server.client.POST('/v1/runs');
      await eventually(() => box.value(WAITING, [moment]));
      await server.stop('SIGKILL');
      await holder('ROLLBACK');
      expect(await publishedVersion(), moment).toBe(version - 1);
      server = await start();
      await runToEnd(server);
      expect(await publishedVersion()).toBe(version);
    }

    // The killed runs are taken over in time, and what they left behind is swept.
    await eventually(() => box.value(`SELECT bool_and(status = 'succeeded') FROM cupel.runs`));
    expect(await box.value('SELECT max(attempt) FROM cupel.runs')).toBeGreaterThan(2);
    expect(await box.rows(`SELECT nspname FROM pg_namespace WHERE nspname LIKE 'cupel_work%'`)).toEqual([]);
    expect(await box.value('SELECT count(*)::int FROM bronze.shop_parents')).toBe(version * ROWS);
  },
);
