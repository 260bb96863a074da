import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { decodeJwt, jwtVerify } from 'jose';
import { beforeAll, describe, expect, it, vi } from 'vitest';
import { renewals } from '../../../src/ingest/renewals.ts';
import { applyRetention } from '../../../src/runs/upkeep/retention.ts';
import type { OAuth2 } from '../../../src/sources/http/schema.ts';
import { type Cupel, startCupel } from '../../support/cupel.ts';
import { startHttp } from '../../support/http-server.ts';
import { productionState } from '../../support/production-state.ts';
import { afterFile, afterTest, eventually } from '../../support/sandbox.ts';
import { defineSource } from '../../support/sources.ts';
import { type Answer, direct, status } from './support.ts';

const IDS = [1, 2, 3, 4, 5];

/** Five records, one to a page, behind tokens. A refresh token works once, and its reuse revokes all that followed it. */
function provider() {
  const state = {
    access: '',
    refresh: `refresh-${randomUUID()}`,
    spent: new Set<string>(),
    grants: [] as URLSearchParams[],
    lifetime: 3600,
    /** Called before each page. */
    onPage: (_offset: number): unknown => undefined,
  };
  const answer: Answer = ({ url, headers, body }, response) => {
    if (url.pathname !== '/token') {
      const offset = Number(url.searchParams.get('offset'));
      state.onPage(offset);
      if (!state.access || headers.authorization !== `Bearer ${state.access}`)
        return status(response, 401, { error: `${headers.authorization} has expired` });
      return IDS.slice(offset, offset + 1).map((id) => ({ id }));
    }
    const grant = new URLSearchParams(body);
    state.grants.push(grant);
    const used = grant.get('refresh_token');
    if (used && used !== state.refresh) {
      if (state.spent.has(used)) state.access = state.refresh = '';
      return status(response, 400, { error: 'invalid_grant', error_description: `${used} is not valid` });
    }
    if (used) state.spent.add(used);
    Object.assign(state, { access: `access-${randomUUID()}` }, used && { refresh: `refresh-${randomUUID()}` });
    const tokens = { access_token: state.access, refresh_token: used ? state.refresh : undefined };
    return { ...tokens, token_type: 'Bearer', expires_in: state.lifetime };
  };
  return { state, answer };
}

const CLIENT = { client_id: 'my id', client_secret: 'se:cret+1' };
const withOAuth = (answer: Answer, oauth2: Partial<OAuth2> = CLIENT, more = {}) =>
  direct(answer, (address) => ({
    auth: { oauth2: { token_url: `${address}/token`, scope: randomUUID(), ...oauth2 } },
    paging: { kind: 'offset' },
    ...more,
  }));

describe('access tokens', () => {
  it('are asked for once by all items and runs, with the client in a header or in the body', async () => {
    const { state, answer } = provider();
    const api = await withOAuth(answer, { ...CLIENT, params: { audience: 'x' } }, { for_each: [{ n: 1 }, { n: 2 }] });
    await api.read();
    expect(await api.ids()).toEqual([...IDS, ...IDS]);
    expect(state.grants.map((grant) => [...grant.keys()])).toEqual([['grant_type', 'scope', 'audience']]);
    expect(atob(api.requests[0].headers.authorization.slice(6))).toBe('my%20id:se%3Acret%2B1');

    const other = await withOAuth(answer, { ...CLIENT, client_auth: 'body' });
    await other.read();
    expect(Object.fromEntries(state.grants[1])).toMatchObject({ grant_type: 'client_credentials', ...CLIENT });
    expect(other.requests[0].headers.authorization).toBeUndefined();
  });

  it('are renewed when refused, and the walk goes on from its page', async () => {
    const { state, answer } = provider();
    const expiries = new Set([2, 4]);
    state.onPage = (offset) => expiries.delete(offset) && (state.access = '');
    const api = await withOAuth(answer);
    expect([await api.ids(), state.grants.length, api.requests.length]).toEqual([IDS, 3, 6 + 2 + 3]);
  });

  it('are renewed before they expire', async () => {
    const { state, answer } = provider();
    state.lifetime = 0.001;
    const api = await withOAuth(answer);
    expect(await api.ids()).toEqual(IDS);
    expect(state.grants.length).toBeGreaterThan(1);
    expect(api.requests.length - state.grants.length).toBe(6);
  });

  it('are renewed when a GraphQL server says with 200 that they have expired', async () => {
    const { state, answer } = provider();
    const expired = { errors: [{ message: 'Expired', extensions: { code: 'UNAUTHENTICATED' } }] };
    const api = await withOAuth(
      (asked, response) =>
        asked.url.pathname === '/token'
          ? answer(asked, response)
          : state.grants.length < 2
            ? expired
            : { data: { all: [{ id: 1 }] } },
      CLIENT,
      { body: { query: '{ all { id } }' }, records: '$.data.all', paging: undefined },
    );
    expect(await api.ids()).toEqual([1]);
  });

  it('go to no other host', async () => {
    const { answer } = provider();
    const other = await startHttp(afterTest, () => [{ id: 1 }]);
    const api = await withOAuth(
      (asked, response) =>
        asked.url.pathname === '/token'
          ? answer(asked, response)
          : status(response, 302, '', { location: other.address }),
      CLIENT,
      { paging: undefined },
    );
    expect([await api.ids(), other.requests[0].headers.authorization]).toEqual([[1], undefined]);
  });

  it('give a clear error, without the token, if a new one is refused too', async () => {
    const { state, answer } = provider();
    state.onPage = () => (state.access = '');
    await expect((await withOAuth(answer)).read()).rejects.toThrow(
      /Bearer \[secret\] has expired.* A new access token was refused too/,
    );
    expect(state.grants).toHaveLength(2);
  });

  it.each<[number, object, string]>([
    [400, { error: 'invalid_client' }, 'try `client_auth: body`'],
    [404, {}, 'Check auth.oauth2.token_url'],
    [200, { accessToken: 'unknown-secret' }, 'answered 200. Check auth.oauth2.token_url'],
    [503, {}, 'No access token'],
  ])('cannot be had past the last page: a %i is not taken for the end', async (code, reply, message) => {
    const { state, answer } = provider();
    state.onPage = (offset) => offset === 5 && (state.access = '');
    const api = await withOAuth(
      (asked, response) =>
        asked.url.pathname === '/token' && state.grants.length > 0
          ? status(response, code, reply)
          : answer(asked, response),
      CLIENT,
      { paging: { kind: 'offset', end_status: code } },
    );
    await expect(api.read()).rejects.toThrow(message);
  });

  it('come for a JWT, signed with a key that was copied out of JSON', async () => {
    const { state, answer } = provider();
    const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const private_key = JSON.stringify(privateKey.export({ format: 'pem', type: 'sec1' })).slice(1, -1);
    const jwt = { private_key, issuer: 'app', subject: 'me', audience: 'them', key_id: 'k1' };
    expect(await (await withOAuth(answer, { jwt })).ids()).toEqual(IDS);
    const assertion = state.grants[0].get('assertion');
    expect((await jwtVerify(assertion, publicKey)).protectedHeader).toEqual({ alg: 'ES256', typ: 'JWT', kid: 'k1' });
    expect(decodeJwt(assertion)).toMatchObject({ iss: 'app', sub: 'me', aud: 'them' });
    await expect((await withOAuth(answer, { jwt: { ...jwt, private_key: 'no key' } })).read()).rejects.toThrow(
      'must be a private key as PEM',
    );
  });
});

describe('a refresh token that is replaced at each use', () => {
  let cupel: Cupel;
  const cleanup = afterFile();
  beforeAll(async () => void (cupel = await startCupel({ cleanup })));

  const putSecret = async (name: string, value: string) =>
    expect(
      (await cupel.client.PUT('/v1/secrets/{name}', { params: { path: { name } }, body: { value } })).error,
    ).toBeUndefined();

  async function start(wrap = (answer: Answer) => answer) {
    const { state, answer } = provider();
    const server = await startHttp(afterTest, wrap(answer));
    const secret = `S${randomUUID().slice(0, 8)}`;
    await putSecret(secret, state.refresh);
    const spec = (token = `\${secret:${secret}}`) => ({
      kind: 'http',
      url: server.address,
      paging: { kind: 'offset' },
      auth: { oauth2: { token_url: `${server.address}/token`, refresh_token: token } },
    });
    return { state, secret, spec, ...(await defineSource(cupel, JSON.stringify(spec()))) };
  }

  it('survives tests, previews, a second source, and callers that come at once', async () => {
    const { state, spec, name, inspect, succeeds, rows } = await start();
    const given = state.refresh;
    const twin = await defineSource(cupel, JSON.stringify(spec()));
    const preview = { project: name, sources: { [name]: spec(given) } } as any;
    const uses = [
      async () =>
        (await Promise.all([inspect('test'), inspect('discover'), twin.inspect('test')])).map(({ error }) =>
          expect(error).toBeUndefined(),
        ),
      () => succeeds({ dry_run: true }),
      () => succeeds({ dry_run: true, project: preview }),
      () => succeeds({ sources: [name, twin.name] }),
    ];
    for (const use of uses) {
      state.access = '';
      await use();
    }
    expect([state.grants.length, (await rows()).flat().length > 0]).toEqual([uses.length, true]);
    const stored = JSON.stringify([
      await productionState(cupel),
      await cupel.rows('SELECT runs::text FROM cupel.runs'),
    ]);
    for (const token of [given, state.refresh, state.access]) {
      expect(stored).not.toContain(token);
      expect(stored).not.toContain(Buffer.from(token).toString('hex'));
    }
  });

  it('says when it is revoked, loses nothing, and gives way to the one that the user stores next', async () => {
    const { state, secret, succeeds, fails, rows, loads } = await start();
    await succeeds();
    const revoked = state.refresh;
    state.onPage = (offset) => offset === 3 && Object.assign(state, { access: '', refresh: 'granted-anew' });
    const { message } = (await fails()).error;
    expect(message).toContain('get a new one and replace its secret');
    expect(message).not.toContain(revoked);
    expect([(await rows('id')).flat(), (await loads()).length]).toEqual([IDS, 1]);
    state.onPage = () => undefined;
    await putSecret(secret, 'granted-anew');
    await succeeds();
  });

  it('is stored even if the run is cancelled while it is on its way', async () => {
    let release: (() => void) | undefined;
    const { name, state, succeeds } = await start((answer) => (asked, response) => {
      const reply = answer(asked, response);
      if (release) return reply;
      release = () => response.end(JSON.stringify(reply));
    });
    const { id } = (await cupel.client.POST('/v1/runs', { body: { sources: [name] } })).data;
    await eventually(() => release);
    await cupel.client.POST('/v1/runs/{id}/cancel', { params: { path: { id } } });
    await eventually(
      async () =>
        (await cupel.value(
          `SELECT count(*)::int FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction'`,
        )) === 1,
    );
    release();
    state.access = '';
    await succeeds();
    expect(state.spent.size).toBe(2);
  });

  it('is committed before its access token is used, and deleted a week after its source', async () => {
    const renewed = async () => (await cupel.rows(`SELECT name FROM cupel.secrets WHERE name LIKE 'renewed%'`)).flat();
    const others = await renewed();
    const own = async () => (await renewed()).filter((secret) => !others.includes(secret));
    const { database } = cupel.service;
    const stored: boolean[] = [];
    const { name, state, inspect } = await start((answer) => (asked, response) => {
      if (asked.url.pathname === '/token') return answer(asked, response);
      void own().then(async ([secret = '']) => {
        stored.push(Boolean((await database.vault.find(database.catalog, secret))?.includes(state.refresh)));
        response.end(JSON.stringify(answer(asked, response)));
      });
    });
    expect([(await inspect('test')).error, stored[0]]).toEqual([undefined, true]);

    const keptAfter = async (days: number) => {
      await applyRetention(cupel.service, new Date(Date.now() + days * 86_400_000));
      return (await own()).length;
    };
    await cupel.rows(`UPDATE cupel.secrets SET updated_at = now() - interval '1 year'`);
    expect(await keptAfter(1)).toBe(1);
    await cupel.apply('{}', name);
    expect([await keptAfter(6), await keptAfter(8)]).toEqual([1, 0]);
    expect(await renewed()).toEqual(expect.arrayContaining([others[0]]));
  });

  it('is not spent if secrets cannot be stored, and is kept if its transaction is lost', async () => {
    const { database } = cupel.service;
    const renew = renewals(database);
    const work = vi.fn(async () => 'never');
    vi.spyOn(database.vault, 'store').mockRejectedValueOnce(new Error('No key'));
    await expect(renew('given', work)).rejects.toThrow('No key');
    expect(work).not.toHaveBeenCalled();

    await renew('given', async () => {
      await cupel.rows(
        `SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction' AND query LIKE '%secrets%'`,
      );
      return 'successor';
    });
    expect(await renew('given', async (latest) => latest)).toBe('successor');
  });
});
