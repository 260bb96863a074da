import { beforeAll, expect, it } from 'vitest';
import { withSecrets } from '../../src/catalog/definitions.ts';
import { applyLocalProject } from '../../src/cli/run.ts';
import { loadProject } from '../../src/projects/load.ts';
import { call } from '../access/support.ts';
import { startCupel } from '../support/cupel.ts';
import { KEY } from '../support/process.ts';
import { afterFile } from '../support/sandbox.ts';

const cleanup = afterFile();
let cupel;
const api = (method, url, body?) => call(cupel.address, KEY, method, `/v1/${url}`, body);

beforeAll(async () => {
  // The project's folder is not among those that the API may name.
  cupel = await startCupel({ cleanup, env: { CUPEL_FILE_ROOTS: '' } });
  cupel.write({
    'a.csv': 'id\n1\n',
    'cupel.yaml': `
project: shop
engines: { lake: { kind: trino, url: "https://127.0.0.1:9", user: etl, password: hush-1, catalog: lake } }
sources:
  shop: { kind: files, path: ., quiet_for: 0s }
  crm: { kind: postgres, url: "postgres://etl:hush-2@127.0.0.1:9/crm", streams: { t: { table: public.t } } }
  web: { kind: http, url: "http://127.0.0.1:9/x", headers: { Authorization: Bearer hush-3 } }
tables: { a: { from: shop.a, key: id } }
models: { m: { sql: TABLE silver.a } }
destinations: { oncall: { kind: webhook, url: "http://127.0.0.1:9/hush-4", secret: hush-5, events: [run.cancelled] } }
schedules: { often: { every: 1h, sources: [shop] } }`,
  });
  await applyLocalProject(cupel.service, await loadProject(cupel.folder));
  await cupel.succeeds({ sources: ['shop'] });
});

it('takes back each definition and the project as they were read, and keeps their secrets', async () => {
  const changes = await cupel.value('SELECT count(*) FROM audit.changes');
  const urls =
    'engines/lake sources/shop sources/crm sources/web tables/a models/m destinations/oncall schedules/often';
  for (const url of urls.split(' ')) {
    const { json } = await api('GET', url);
    expect((await api('PUT', url, json)).json).toEqual(json);
  }
  const { json: project } = await api('GET', 'projects/shop');
  expect((await api('PUT', 'projects/shop', project)).json).toMatchObject({ created: [], updated: [], removed: [] });
  expect(await cupel.value('SELECT count(*) FROM audit.changes')).toBe(changes);
  expect(JSON.stringify(await withSecrets(cupel.service.database, project)).match(/hush-\d/g)).toHaveLength(5);
});

it('takes an edit, but no typo and no wider reach', async () => {
  const edit = async (url, more) => (await api('PUT', url, { ...(await api('GET', url)).json, ...more })).json;
  const hook = await edit('destinations/oncall', { events: ['run.failed'] });
  expect(await withSecrets(cupel.service.database, hook)).toMatchObject({ events: ['run.failed'], secret: 'hush-5' });
  expect(await edit('schedules/often', { every: '2h', paused: true })).toMatchObject({ every: '2h', paused: true });
  expect((await edit('models/m', { ownr: 'ann' })).detail).toContain('Unknown key "ownr"');
  expect((await edit('sources/shop', { delimiter: ';' })).code).toBe('path_not_allowed');
});
