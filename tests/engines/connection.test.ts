import { createPrivateKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { SignJWT } from 'jose';
import { describe, expect, it } from 'vitest';
import { cupel as command, ROOT } from '../support/process.ts';
import { asSuperuser } from '../support/sandbox.ts';
import { PASSWORD } from '../support/trino.ts';
import { cluster, lake } from './support.ts';

const path = { name: 'lake' };

describe.skipIf(!cluster)('an engine', () => {
  it('logs in over TLS with a password or a token, and shows neither', async () => {
    const { client, succeeds, trino } = await lake();
    const test = async (settings: object) => {
      const body = {
        kind: 'trino' as const,
        url: cluster.tlsUrl,
        user: 'cupel',
        catalog: 'iceberg',
        tls_ca: cluster.ca,
        ...settings,
      };
      const stored = await client.PUT('/v1/engines/{name}', { params: { path }, body });
      const { data, error } = await client.POST('/v1/engines/{name}/test', { params: { path } });
      const said = JSON.stringify([stored.data, stored.error, data, error]);
      expect(said).not.toMatch(/MARKER|eyJ/);
      return stored.error?.detail ?? data?.message ?? error.detail;
    };
    const token = (expiry: string) =>
      new SignJWT({ sub: 'cupel' })
        .setProtectedHeader({ alg: 'RS256' })
        .setExpirationTime(expiry)
        .sign(createPrivateKey(cluster.tokenKey));
    expect(await test({ password: 'MARKER wrong' })).toContain('answered 401');
    expect(await test({ password: PASSWORD, tls_ca: undefined })).toContain('Check url and tls_ca');
    expect(await test({ password: PASSWORD, url: cluster.url })).toContain('only over TLS');
    expect(await test({ token: await token('-1h') })).toContain('answered 401');
    expect(await test({ token: await token('1h'), catalog: 'missing' })).toMatch(/missing.*not (found|exist)/);
    expect(await test({ token: await token('1h') })).toMatch(/^Trino \S+ with 2 nodes/);
    expect(await test({ password: PASSWORD })).toMatch(/^Trino \S+ with 2 nodes/);

    await client.PUT('/v1/models/{name}', {
      params: { path: { name: 'one' } },
      body: { engine: 'lake', sql: 'SELECT 1 AS n' },
    });
    await succeeds();
    expect(await trino('SELECT n FROM iceberg.gold.one')).toEqual([[1]]);
  });

  it('runs the example from the command line', async () => {
    const { url, write, folder, login, value, trino } = await lake({ workers: false });
    const read = (file: string) => readFileSync(`${ROOT}/examples/lake/${file}`, 'utf8');
    const project = read('cupel.yaml')
      .replace('http://trino:8080', cluster.url)
      .replace(': warehouse', `: ${login}`)
      .replace('sf1', 'tiny');
    write({ 'cupel.yaml': project, 'priorities.csv': read('priorities.csv') });
    for (const verb of ['doctor', 'explain', 'run']) {
      const { code, stdout, stderr } = await command([verb, folder], { DATABASE_URL: url });
      expect(code, stdout + stderr).toBe(0);
    }
    const [[total]] = await trino('SELECT sum(CAST(totalprice AS decimal(12,2))) FROM tpch.tiny.orders');
    expect(await value('SELECT sum(total) FROM gold.sales_by_year')).toBe(total);
  });

  it('has a login to Postgres that reads only what its models name, as doctor checks', async () => {
    const { define, succeeds, trino, login, rows, url, name, write } = await lake();
    write({ 'a.csv': 'id\n1\n', 'b.csv': 'id\n1\n' });
    await define(
      'sources: { shop: { kind: files, path: . } }\nmodels: { m: { engine: lake, sql: SELECT id FROM silver.shop_a } }',
    );
    await succeeds();
    await expect(trino(`SELECT * FROM ${login}.silver.shop_a`)).rejects.toThrow(/permission denied/);
    const doctor = async () => (await command(['doctor'], { DATABASE_URL: url })).stdout;
    await rows(`GRANT SELECT ON silver.shop_a TO ${login}`);
    expect(await doctor()).toContain(`✓ Engine lake: Trino`);
    await rows(`GRANT SELECT ON silver.shop_b TO ${login}; GRANT SELECT (name) ON cupel.secrets TO ${login}`);
    expect(await doctor()).toContain(
      `✗ Engine lake: Its postgres_catalog logs in as ${login}, which can read or change cupel.secrets, silver.shop_b.`,
    );
    await asSuperuser(`ALTER ROLE ${login} CREATEROLE`, name);
    expect(await doctor()).toContain('administrator');
  });
});
