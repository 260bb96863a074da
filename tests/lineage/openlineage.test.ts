import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { beforeAll, describe, expect, it } from 'vitest';
import { readConfig } from '../../src/platform/config.ts';
import { SHOP, startCupel } from '../support/cupel.ts';
import { hasReference } from '../support/reference.ts';
import { afterFile, afterTest, eventually } from '../support/sandbox.ts';
import { endOf, eventsOf, specFaults } from './support.ts';

const project = (sql) => `${SHOP}
tables:
  t:
    from: shop.t
    key: [id]
    columns: { n: { range: { min: 0 } } }
    rules: { huge: { when: n > 1000, then: block } }
models: { m: { sql: "${sql}" } }`;
const SQL = 'SELECT sum(n) AS total FROM silver.t WHERE id > 0';
const outcomes = (events) =>
  events
    .filter(({ eventType }) => eventType !== 'START')
    .map(({ job, eventType }) => `${job.name} ${eventType}`)
    .toSorted();

describe('the events of a series of runs', () => {
  const cleanup = afterFile();
  const runs = {};
  const events = {};
  let cupel;
  let readEarly;
  beforeAll(async () => {
    cupel = await startCupel({ cleanup, env: { CUPEL_OPENLINEAGE_NAMESPACE: 'prod' } });
    cupel.write({ 't.csv': 'id,n\n1,5\n2,-1\n3,7\n' });
    await cupel.apply(project(SQL));
    runs.first = await cupel.succeeds({ interval: { start: '2026-01-01T00:00:00Z', end: '2026-01-02T00:00:00Z' } });
    readEarly = await eventsOf(cupel, runs.first.id);
    runs.idle = await cupel.succeeds();
    cupel.write({ 't.csv': 'id,n\n1,5\n2,-1\n3,5000\n' });
    runs.blocked = await cupel.blocks();
    cupel.write({ 't.csv': 'id,n\n1,5\n2,-1\n3,8\n' });
    await cupel.apply(project("SELECT ('cell ' || max(n))::int AS top FROM silver.t"));
    runs.failed = await cupel.fails();
    await cupel.apply(project('SELECT max(n) AS top FROM silver.t'));
    runs.mended = await cupel.succeeds();
    for (const [name, { id }] of Object.entries(runs)) events[name] = await eventsOf(cupel, id);
  });

  it.skipIf(!hasReference)('are accepted by OpenLineage’s schemas', () => {
    expect(specFaults(Object.values(events).flat())).toEqual([]);
  });

  it('carry schema, column lineage, statistics and assertions', () => {
    const table = (name) => ({ namespace: `postgres://${new URL(cupel.url).host}`, name: `${cupel.name}.${name}` });
    expect(endOf(events.first, 'gold.m')).toMatchObject({
      run: { facets: { parent: { run: { runId: runs.first.id }, job: { namespace: 'prod', name: 'run' } } } },
      job: { namespace: 'prod', facets: { sql: { query: SQL } } },
      inputs: [table('silver.t')],
      outputs: [
        {
          ...table('gold.m'),
          facets: {
            schema: { fields: [{ name: 'total', type: 'bigint' }, { name: '_flags' }] },
            columnLineage: {
              fields: {
                total: {
                  inputFields: [
                    { ...table('silver.t'), field: 'n', transformations: [{ type: 'DIRECT', subtype: 'AGGREGATION' }] },
                  ],
                },
              },
              dataset: [{ field: 'id', transformations: [{ type: 'INDIRECT', subtype: 'FILTER' }] }],
            },
          },
        },
      ],
    });
    expect(endOf(events.first, 'bronze.shop_t')).toMatchObject({
      inputs: [{ namespace: 'cupel://prod', name: 'source.shop.t' }],
      outputs: [{ outputFacets: { outputStatistics: { rowCount: 3, size: 18, fileCount: 1 } } }],
    });
    expect(
      endOf(events.first, 'silver.t.checks').inputs[0].inputFacets.dataQualityAssertions.assertions,
    ).toContainEqual(
      expect.objectContaining({ name: 'n_range', column: 'n', success: false, severity: 'warn', actual: '1' }),
    );
    expect(events.first[0].run.facets.nominalTime.nominalEndTime).toMatch(/^2026-01-02T00:00/);
    expect(endOf(events.mended, 'silver.t').outputs[0]).toMatchObject({
      facets: { dataQualityMetrics: { rowCount: 3 } },
      outputFacets: { outputStatistics: { rowCount: 1 } },
    });
  });

  it('stay as they were when the model changes', () => {
    expect(events.first).toEqual(readEarly);
    expect(endOf(events.mended, 'gold.m').outputs[0].facets.schema.fields.map(({ name }) => name)).toContain('top');
  });

  it('claim no output that was not published, and quote no cell', () => {
    expect(outcomes(events.idle)).toEqual(['run COMPLETE']);
    expect(outcomes(events.blocked)).toEqual([
      'bronze.shop_t COMPLETE',
      'run FAIL',
      'silver.t FAIL',
      'silver.t.checks FAIL',
    ]);
    expect(outcomes(events.failed)).toEqual([
      'bronze.shop_t COMPLETE',
      'gold.m FAIL',
      'run FAIL',
      'silver.t ABORT',
      'silver.t.checks COMPLETE',
    ]);
    expect(
      [...events.blocked, ...events.failed]
        .flatMap(({ outputs = [] }) => outputs)
        .map(({ name }) => name.split('.')[1]),
    ).toEqual(['bronze', 'bronze']);
    expect(endOf(events.blocked, 'silver.t.checks').run.facets.errorMessage.message).toContain('huge');
    expect(runs.failed.error.message).toContain('cell 8');
    expect(JSON.stringify(events.failed)).not.toContain('cell 8');
  });
});

it('has no event for a queued run, and aborts it when it is cancelled', async () => {
  const cupel = await startCupel({ workers: false });
  const { id } = (await cupel.client.POST('/v1/runs', { body: {} })).data;
  expect(await eventsOf(cupel, id)).toEqual([]);
  await cupel.client.POST('/v1/runs/{id}/cancel', { params: { path: { id } } });
  expect((await eventsOf(cupel, id)).map(({ eventType }) => eventType)).toEqual(['START', 'ABORT']);
});

describe('an endpoint', () => {
  /** `answer` gives the status for an event. Those that got a 201 are `received`. */
  async function withEndpoint(answer) {
    const received = [];
    const handle = async (request, response) => {
      const event = await json(request);
      const isRight =
        `${request.method} ${request.url}` === 'POST /api/v1/lineage' &&
        request.headers.authorization === 'Bearer lineage-key' &&
        request.headers['content-type'] === 'application/json';
      const status = isRight ? await answer(event) : 401;
      if (status === 201) received.push(event);
      response.writeHead(status).end();
    };
    const server = createServer((request, response) => void handle(request, response));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    afterTest(() => server.close().closeAllConnections());
    const env = {
      CUPEL_OPENLINEAGE_URL: `http://127.0.0.1:${server.address().port}`,
      CUPEL_OPENLINEAGE_KEY: 'lineage-key',
      CUPEL_LOG_LEVEL: 'silent',
    };
    const cupel = await startCupel({ env });
    cupel.write({ 't.csv': 'id,n\n1,5\n' });
    await cupel.apply(project(SQL));
    const state = async () =>
      (await cupel.client.GET('/v1/runs/{id}/openlineage', { params: { path: { id: 'latest' } } })).data.export;
    return { cupel, received, state };
  }

  it('that hangs and then fails holds up no run, and gets every event once, in order', async () => {
    let release;
    const released = new Promise((resolve) => (release = resolve));
    let requests = 0;
    let isDown = true;
    const { cupel, received, state } = await withEndpoint(() =>
      released.then(() => (++requests > 3 && isDown ? 503 : 201)),
    );
    const run = await cupel.succeeds();
    release();
    await eventually(async () => (await state())?.error);
    expect(await state()).toEqual({ status: 'sending', sent: 3, error: expect.stringContaining('answered 503') });
    isDown = false;
    await eventually(async () => (await state()).status === 'sent');
    expect(received).toEqual(await eventsOf(cupel, run.id));
    expect((await state()).error).toBeNull();
  });

  it('that refuses one event still gets the others', async () => {
    const isRefused = ({ job, eventType }) => job.name === 'gold.m' && eventType === 'COMPLETE';
    const { cupel, received, state } = await withEndpoint((event) => (isRefused(event) ? 422 : 201));
    const run = await cupel.succeeds();
    await eventually(async () => (await state())?.status === 'failed');
    expect((await state()).error).toContain('422');
    expect(received).toEqual((await eventsOf(cupel, run.id)).filter((event) => !isRefused(event)));
  });

  it('gets the events of a process that ends right after its run', async () => {
    const { cupel, received } = await withEndpoint(() => 201);
    await cupel.succeeds();
    await cupel.service.close();
    expect(received.at(-1)).toMatchObject({ eventType: 'COMPLETE', job: { name: 'run' } });
  });

  it('must be an http address without credentials, and keeps a path that is given', () => {
    for (const url of ['127.0.0.1:5000', 'ftp://127.0.0.1', 'http://user:word@127.0.0.1'])
      expect(() => readConfig({ CUPEL_OPENLINEAGE_URL: url })).toThrow(/CUPEL_OPENLINEAGE_URL must look like/);
    expect(readConfig({ CUPEL_OPENLINEAGE_URL: 'http://127.0.0.1/own/path' }).openLineage.url).toBe(
      'http://127.0.0.1/own/path',
    );
  });
});
