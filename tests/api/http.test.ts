import { describe, expect, it } from 'vitest';
import { OPENAPI, shop, startCupel } from '../support/cupel.ts';
import { KEY } from '../support/process.ts';

const operations = Object.entries(OPENAPI.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ path, method: method.toUpperCase(), ...operation })),
);

describe('the API', () => {
  it('refuses every route without the key, or with a wrong one', async () => {
    const { address } = await startCupel({ workers: false });
    for (const { path, method } of [
      ...operations,
      { path: '/graphql', method: 'POST' },
      { path: '/docs/../v1/runs', method: 'GET' },
    ]) {
      for (const headers of [{}, { authorization: 'Bearer wrong' }]) {
        const response = await fetch(address + path.replace(/\{\w+\}/g, '1'), { method, headers });
        expect(response.status, `${method} ${path}`).toBe(401);
      }
    }
  });

  it.each([
    { authorization: `Bearer ${KEY}` },
    { 'x-api-key': KEY },
    { authorization: `Basic ${btoa(`anyone:${KEY}`)}` },
  ])('takes the key as %o', async (headers) => {
    const { address } = await startCupel({ workers: false });
    expect((await fetch(`${address}/v1/runs`, { headers })).status).toBe(200);
  });

  it('answers every kind of bad request with a problem', async () => {
    const { address } = await startCupel({ workers: false });
    const json = 'application/json';
    const cases = [
      ['POST', '/v1/runs', json, '{"force":', 400, /not valid JSON/],
      ['POST', '/v1/runs', json, '{"forse":true}', 400, /Did you mean "force"/],
      ['POST', '/v1/runs', json, '{"force":"true"}', 400, /must be boolean/],
      ['POST', '/v1/runs', json, '{"sources":["nothing"]}', 400, /Unknown source/],
      ['POST', '/v1/runs', 'text/plain', '{}', 415, /application\/json/],
      ['GET', '/v1/audit/anomalies?rul=x', undefined, undefined, 400, /Did you mean "rule"/],
      ['GET', '/v1/audit/loads?cursor=x', undefined, undefined, 400, /cursor/],
      ['GET', '/v1/audit/loads?file=%00', undefined, undefined, 400, /NUL/],
      ['GET', '/v1/runs/x', undefined, undefined, 404, /no run/],
      ['GET', '/v1/nothing', undefined, undefined, 404, /no route/],
      ['GET', '/v1/runs/%zz', undefined, undefined, 400, /valid url/],
    ];
    for (const [method, url, type, body, status, detail] of cases) {
      const response = await fetch(address + url, {
        method,
        body,
        headers: { 'x-api-key': KEY, ...(type && { 'content-type': type }) },
      });
      expect(response.headers.get('content-type'), url).toContain('application/problem+json');
      expect(await response.json(), url).toMatchObject({
        status,
        code: expect.any(String),
        detail: expect.stringMatching(detail),
      });
    }
  });

  it('has examples that all work, tried from top to bottom', async () => {
    const { address, rows } = await startCupel();
    const failures = [];
    for (const { path, method, parameters = [], requestBody, operationId } of operations) {
      const exampleOf = (parameter) =>
        parameter.example ?? parameter.schema?.examples?.[0] ?? Object.values(parameter.examples ?? {})[0]?.value;
      const url = new URL(
        address +
          path.replace(/\{(\w+)\}/g, (_match, name) =>
            exampleOf(parameters.find((parameter) => parameter.name === name)),
          ),
      );
      for (const parameter of parameters) {
        if (parameter.in === 'query' && exampleOf(parameter) !== undefined)
          url.searchParams.set(parameter.name, exampleOf(parameter));
      }
      const [type, media] = Object.entries(requestBody?.content ?? {})[0] ?? [];
      const body = media && (type === 'application/json' ? JSON.stringify(exampleOf(media)) : exampleOf(media));
      const response = await fetch(url, {
        method,
        body,
        headers: { 'x-api-key': KEY, ...(type && { 'content-type': type }) },
      });
      const text = await response.text();
      if (!response.ok) failures.push([operationId, JSON.parse(text).code]);
    }
    // Snowflake needs the reader's own key, and by then the example run has ended.
    expect(failures).toEqual([
      ['testDestination', 'secret_unavailable'],
      ['cancelRun', 'run_finished'],
      ['rollBackRun', 'rollback_refused'],
    ]);
    expect(await rows('SELECT country, cities FROM gold.example_countries ORDER BY 1')).toEqual([
      ['PT', '1'],
      ['US', '2'],
    ]);
  });

  it('pages and filters the audit tables', async () => {
    const cupel = await shop(
      { 'a.csv': 'n\n-1\n-2.50\n-3\n4\n' },
      'tables: { a: { from: shop.a, rules: { low: { when: n < 0 }, high: { when: n > 0 } } } }',
    );
    await cupel.succeeds();
    const list = async (query) =>
      (await cupel.client.GET('/v1/audit/anomalies', { params: { query: { rule: 'low', limit: 2, ...query } } })).data;
    const first = await list({});
    const second = await list({ cursor: first.next_cursor });
    expect([...first.items, ...second.items].map(({ record }) => record.n)).toEqual(['-3', '-2.50', '-1']);
    expect((await cupel.client.GET('/v1/audit/loads')).data.items).toMatchObject([
      { file: 'a.csv', rows_read: 4, published: true },
    ]);
    expect(
      (await cupel.client.GET('/v1/audit/checks', { params: { query: { status: 'flagged' } } })).data.items,
    ).toHaveLength(2);
  });

  it('serves runs over GraphQL', async () => {
    const cupel = await shop({ 'a.csv': 'n\n1\n' });
    const { id } = await cupel.succeeds();
    const response = await fetch(`${cupel.address}/graphql`, {
      method: 'POST',
      headers: { 'x-api-key': KEY, 'content-type': 'application/json' },
      body: JSON.stringify({ query: '{ runs { items { id status } } }' }),
    });
    expect(await response.json()).toEqual({ data: { runs: { items: [{ id, status: 'succeeded' }] } } });
  });
});
