import dns from 'node:dns';
import { symlinkSync } from 'node:fs';
import path from 'node:path';
import { zipSync } from 'fflate';
import { beforeAll, describe, expect, it, vi } from 'vitest';
import { postEvent } from '../../src/lineage/openlineage/post.ts';
import { readConfig } from '../../src/platform/config.ts';
import { FORBIDDEN_ADDRESSES } from '../../src/platform/outbound.ts';
import { startCupel } from '../support/cupel.ts';
import { startHttp } from '../support/http-server.ts';
import { KEY } from '../support/process.ts';
import { afterFile, afterTest, sandbox, uniqueName } from '../support/sandbox.ts';
import { call } from './support.ts';

vi.stubEnv('SNOWFLAKE_DISABLE_PLATFORM_DETECTION', 'true');
const cleanup = afterFile();
let cupel;
beforeAll(async () => {
  cupel = await startCupel({ cleanup });
});

/** Defines a source or destination and tries it. Returns the first problem. */
async function attempt(section, spec, how = 'test') {
  const url = `/v1/${section}/${uniqueName('one')}`;
  const defined = await call(cupel.address, KEY, 'PUT', url, spec);
  if (defined.status >= 400) return defined.json;
  const { json } = await call(cupel.address, KEY, 'POST', `${url}/${how}`);
  await call(cupel.address, KEY, 'DELETE', url);
  return json;
}

describe('paths', () => {
  const discover = (location) => attempt('sources', { kind: 'files', path: location }, 'discover');

  it('lead to no hidden file and out of no root, as written or through a link', async () => {
    const outside = await sandbox();
    outside.write({ 'a.csv': 'id\n1\n' });
    cupel.write({
      '.env': 'A=1\n',
      '.cupel/access.json': '{"a":1}',
      'one/a.csv': 'id\n1\n',
      'two/a.csv': 'id\n1\n',
      'mount/..data/a.csv': 'id\n1\n',
    });
    const links = {
      out: outside.folder,
      'env.csv': '.env',
      'one/b.csv': '../.env',
      'two/below': outside.folder,
      'mount/a.csv': '..data/a.csv',
    };
    for (const [link, target] of Object.entries(links)) symlinkSync(target, path.join(cupel.folder, link));
    for (const location of [
      '.env',
      '.cupel/access.json',
      'one/../.cupel',
      'env.csv',
      'out',
      'out/a.csv',
      'one',
      'two',
      `${cupel.folder}-twin`,
    ])
      expect((await discover(location)).code, location).toBe('path_not_allowed');
    expect((await discover('mount')).streams).toHaveLength(1);
  });

  it('cannot be named by an upload, or by an entry of its zip', async () => {
    await cupel.apply('sources: { inbox: { kind: upload } }');
    for (const file of ['../a.csv', 'a\\b.csv', '.env'])
      expect((await cupel.upload('inbox', file, 'id\n1\n')).error.code).toBe('invalid_request');
    for (const entry of ['../a.csv', '/a.csv', 'a\\..\\..\\a.csv']) {
      const { error } = await cupel.upload('inbox', 'a.zip', Buffer.from(zipSync({ [entry]: Buffer.from('id\n1\n') })));
      expect(error?.code, entry).toBe('unreadable_file');
    }
  });
});

const airtable = (endpoint) =>
  attempt('sources', {
    kind: 'airtable',
    base: 'app00000000000000',
    token: 'MARKER-token',
    endpoint,
    rate_limit: { per_second: 1000 },
  });
const snowflake = (endpoint) =>
  attempt('destinations', {
    kind: 'snowflake',
    account: 'a-b',
    user: 'u',
    password: 'MARKER-password',
    warehouse: 'w',
    database: 'd',
    schema: 's',
    deliver: {},
    endpoint,
  });
const openLineage = (url) =>
  postEvent({ url, key: 'MARKER-key', namespace: 'a' }, {}, new AbortController().signal).catch(({ message }) => ({
    detail: message,
  }));
const detourTo = async (location) =>
  (await startHttp(afterTest, (_asked, response) => (response.writeHead(307, { location }), ''))).address;

// A loopback address plays the forbidden one, so that nothing could leave this machine even if the guard failed.
describe.skipIf(process.platform !== 'linux')('requests to Airtable, Snowflake and OpenLineage', () => {
  const FORBIDDEN = '127.0.0.77';
  FORBIDDEN_ADDRESSES.addAddress(FORBIDDEN);

  it.each([FORBIDDEN, 'inner.localhost'])('do not go to %s, directly or by a redirect', async (host) => {
    const forbidden = await startHttp(afterTest, () => ({}), FORBIDDEN);
    const { lookup } = dns;
    const spy = vi
      .spyOn(dns, 'lookup')
      .mockImplementation((name, ...rest) => (lookup as any)(name === host ? FORBIDDEN : name, ...rest));
    afterTest(() => spy.mockRestore());
    const place = `${host}:${forbidden.port}`;
    const detour = await detourTo(`http://${place}`);

    for (const { detail } of [
      await airtable(`http://${place}`),
      await airtable(detour),
      await snowflake(`https://${place}`),
      await openLineage(`http://${place}`),
    ])
      expect(detail).toContain('link-local or cloud metadata');
    expect((await openLineage(detour)).detail).toContain('answered 307');
    expect(forbidden.connections()).toBe(0);
    expect(() => readConfig({ CUPEL_OPENLINEAGE_URL: `http://${FORBIDDEN}` })).toThrow('link-local');
  });

  it('carry no credential to another host', async () => {
    const other = await startHttp(afterTest, (_asked, response) => (response.writeHead(401), {}), '127.0.0.2');
    const detour = await detourTo(other.address);
    expect((await snowflake(detour)).detail).toContain('leads to another host');
    await openLineage(detour);
    expect(other.requests).toEqual([]);
    await airtable(detour);
    expect(other.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  });
});
