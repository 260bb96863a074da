import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { withSecrets } from '../src/definitions/secrets.ts';
import { startCupel, stepOf, worked } from './support/cupel.ts';

const RELEASES = path.join(import.meta.dirname, 'releases');

it.each(readdirSync(RELEASES))('a database written by %s opens whole, and goes on where it was', async (file) => {
  const cupel = await startCupel({ dump: readFileSync(path.join(RELEASES, file), 'utf8') });
  const { client } = cupel;
  expect((await client.GET('/v1/projects/{name}', { params: { path: { name: 'shop' } } })).data).toMatchObject({
    tables: { sales: { key: 'id', history: true } },
    schedules: { later: { cron: '@yearly' } },
  });
  expect(await withSecrets(cupel.service.database, '${secret:TOKEN}')).toBe('kept-across-releases');
  expect((await client.GET('/v1/audit/quarantine')).data.items).toMatchObject([
    { file: 'a.csv', line: 4, raw: 'malformed' },
  ]);
  expect((await client.GET('/v1/audit/anomalies')).data.items).toMatchObject([
    { rule: 'negative', record: { id: '2' } },
  ]);
  const runs = (await client.GET('/v1/runs')).data.items;
  expect(runs.map(({ status }) => status)).toEqual(['succeeded', 'succeeded']);
  const state = 'SELECT (TABLE gold.shown), count(*)::int FROM silver.sales_history';
  expect(await cupel.rows(state)).toEqual([['24.50', 4]]);

  expect(worked(await cupel.succeeds())).toEqual([]);
  await cupel.upload('inbox', 'c.csv', 'id,amount\n2,1.00\n');
  expect(stepOf(await cupel.succeeds(), 'silver.sales').rows).toMatchObject({ read: 1, updated: 1 });
  expect(await cupel.rows(state)).toEqual([['26.50', 5]]);
});
