import { marked } from 'marked';
import { beforeAll, expect, it } from 'vitest';
import { applyLocalProject } from '../../src/cli/run.ts';
import { loadProject } from '../../src/projects/load.ts';
import { makeKey } from '../access/support.ts';
import { startCupel } from '../support/cupel.ts';
import { cupel as cli, KEY } from '../support/process.ts';
import { afterFile } from '../support/sandbox.ts';

const MARKUP = '```\n<img src=x> @team | [a](b)';
const project = (check = '') => `
sources: { shop: { kind: files, path: data, quiet_for: 0s } }
tables: { orders: { from: shop.orders, key: id } }
models: { sales: { key: id, ${check} }, top: { sql: "SELECT max(total) AS total FROM gold.sales" } }
destinations: { oncall: { kind: webhook, url: "\${secret:HOOK}", events: [run.cancelled] } }`;
const EDITED = 'SELECT id, total * 2 AS total, note FROM silver.orders';

const cleanup = afterFile();
let cupel;
const keyOf = async (...scopes) => (await makeKey(cupel.address, scopes)).key;
/** The checkout has another name than the served folder, and no data. A local database could not be opened. */
function remote(key, args, { sql = EDITED, yaml = project(), command = 'run' } = {}) {
  cupel.write({ 'checkout/cupel.yaml': yaml, 'checkout/models/sales.sql': sql });
  const env = { CUPEL_API_KEY: key, DATABASE_URL: 'none' };
  return cli([command, `${cupel.folder}/checkout`, '--server', `${cupel.address}/`, ...args], env);
}

beforeAll(async () => {
  cupel = await startCupel({ cleanup, env: { CUPEL_FILE_ROOTS: '' } });
  cupel.write({
    'served/cupel.yaml': project(),
    'served/models/sales.sql': 'SELECT id, total FROM silver.orders',
    'served/data/orders.csv': `id,total,note\n1,5,"${MARKUP}"\n2,7,plain\n`,
  });
  await applyLocalProject(cupel.service, await loadProject(`${cupel.folder}/served`));
  await cupel.succeeds();
});

it('summarises a checkout for a pull request, with cells as text and only for a key with data', async () => {
  const shown = await remote(await keyOf('preview', 'data'), ['--dry-run', '--markdown']);
  expect(shown.code, shown.stderr).toBe(0);
  expect(shown.stdout).toContain('| `gold.top` |');
  expect(shown.stdout).toContain('- `adds note (text)`\n- Downstream: `gold.top`');
  const html = marked.parse(shown.stdout);
  expect(html).toContain('&lt;img src=x&gt; @team');
  expect(html.replace(/<code[^]*?<\/code>/g, '')).not.toMatch(/img|@team|<a /);

  const yaml = project('columns: { note: { accepted: [plain], then: block } }');
  const blocked = await remote(await keyOf('preview'), ['--dry-run', '--markdown'], { yaml });
  expect(blocked.code, blocked.stderr).toBe(3);
  expect(blocked.stdout).toContain('| `gold.sales` | `note_accepted` | **failed** | 1 |');
  expect(blocked.stdout).not.toContain('@team');
  expect(await cupel.rows('SELECT total FROM gold.top')).toEqual([[7]]);
});

it('prints what a local run prints', async () => {
  const there = await remote(KEY, ['--dry-run', '--markdown']);
  cupel.write({ 'served/models/sales.sql': EDITED });
  const here = await cli(['run', `${cupel.folder}/served`, '--dry-run', '--markdown'], { DATABASE_URL: cupel.url });
  expect(there.stdout).toContain('#### `gold.sales`');
  expect(there.stdout.replace(/[\d.]+ s/, '')).toBe(here.stdout.replace(/[\d.]+ s/, ''));
});

it('explains, and passes on refusals with their exit codes', async () => {
  const key = await keyOf('preview');
  expect((await remote(key, [], { command: 'explain' })).stdout).toMatch(/gold\.sales +full +Its definition changed/);
  expect(await remote(key, ['--dry-run'], { sql: 'TABLE silver.ordrs' })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Did you mean "silver.orders"?'),
  });
  expect(await remote(key, [])).toMatchObject({ code: 1, stderr: expect.stringContaining('needs a key with admin') });
});

it('applies and runs in production with an admin key', async () => {
  const { code, stdout, stderr } = await remote(KEY, [], { yaml: `project: served${project()}` });
  expect(code, stderr).toBe(0);
  expect(stdout).toContain('2 tables published');
  expect(await cupel.rows('SELECT total FROM gold.top')).toEqual([[14]]);
});
