import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { LIMITS } from '../../src/formats/limits.ts';
import { applyRetention } from '../../src/runs/upkeep/retention.ts';
import { stepOf } from '../support/cupel.ts';
import { KEY } from '../support/process.ts';
import { productionState } from '../support/production-state.ts';
import { afterTest, eventually } from '../support/sandbox.ts';
import { eventStream } from './support.ts';

const NO_NEGATIVES = 'rules: { negative: { when: v < 0, then: block } }';
const keyed = (key) => ({ headers: { 'idempotency-key': key } });

describe('a request', () => {
  it('may be an object, an array or JSON Lines, whose numbers keep their digits', async () => {
    const cupel = await eventStream();
    await cupel.send('\uFEFF{\r\n  "v": 12345678901234567890123,\n  "user": { "name": "Zoë\\n" }\n}');
    await cupel.send('[{"v": 0.1000000000000000055511}, {"v": 1.234, "_deleted": true, "_line": 7}]');
    await cupel.post(gzipSync('{"v": 2}\n\n{"v": 2}\n'), {
      headers: { 'content-type': 'application/x-ndjson', 'content-encoding': 'gzip' },
    });
    const path = { name: 'app', stream: 't' };
    const { data } = await cupel.client.POST('/v1/sources/{name}/events/{stream}', { params: { path }, body: [] });
    expect(data).toEqual({ accepted: 0, repeated: false, run_id: null });
    const source = { params: { path: { name: 'app' } } };
    expect((await cupel.client.POST('/v1/sources/{name}/test', source)).data.message).toContain('5 events');
    const { streams } = (await cupel.client.POST('/v1/sources/{name}/discover', source)).data;
    expect(streams[0].columns[0]).toMatchObject({ name: 'v', type: 'numeric' });
    const metrics = await fetch(`${cupel.address}/metrics`, { headers: { 'x-api-key': KEY } });
    expect(await metrics.text()).toContain('cupel_events_waiting{source="app",stream="t"} 5');

    await cupel.succeeds();
    expect(await cupel.values()).toBe('0.1000000000000000055511,1.234,2,2,12345678901234567890123');
    expect(await cupel.value('SELECT user_name FROM silver.t WHERE _line = 1')).toBe('Zoë\n');
    expect(await cupel.waiting()).toBe(0);
  });

  it('is refused whole, with the cause', async () => {
    const cupel = await eventStream({ source: 'streams: { t: {} }' });
    await cupel.apply('sources: { shop: { kind: files, path: . } }', 'other');
    const fields = Object.fromEntries(Array.from({ length: 251 }, (_field, index) => [`f${index}`, 1]));
    for (const [body, status, detail, more] of [
      ['', 400, 'It is empty'],
      ['{"v": 1}\n{"v": }', 400, 'Event 2, on line 2: It is not valid JSON'],
      ['[{"v": 1}, {"v": 2}', 400, 'never closed'],
      ['{"v": 1} oops', 400, 'text outside'],
      ['[{"v": 1}, 2]', 400, 'Event 2, on line 1: It is not an object'],
      ['{"v": "a\nb"}', 400, 'not valid JSON'],
      ['{"v": 1, "v": 2}', 400, 'Duplicate key'],
      ['{"v": "\\u0000"}', 400, 'NUL'],
      ['{"\\ud800": 1}', 400, 'broken Unicode'],
      ['{"__proto__": 1, "v": 1}', 400, '__proto__'],
      ['{}', 400, 'no field'],
      [fields, 400, '251 fields'],
      [`{"v": ${'['.repeat(50_000)}${']'.repeat(50_000)}}`, 400, '100 levels'],
      [Buffer.from('{"v": "\xff"}', 'latin1'), 400, 'not UTF-8'],
      [{ v: 'x'.repeat(2 ** 20) }, 413, 'over 1 MB'],
      [gzipSync(' '.repeat(9 * 2 ** 20)), 413, 'at most 8 MB', { headers: { 'content-encoding': 'gzip' } }],
      ['{"v": 1}', 400, 'gzip', { headers: { 'content-encoding': 'gzip' } }],
      [{ v: 1 }, 404, 'no stream u', { path: 'app/events/u' }],
      [{ v: 1 }, 404, 'Did you mean "app"', { path: 'ap/events/t' }],
      [{ v: 1 }, 400, 'kind upload', { path: 'shop/events/t' }],
    ] as any[])
      expect(await cupel.post(body, more)).toMatchObject({ status, detail: expect.stringContaining(detail) });
    const oversized = await cupel.app.inject({
      method: 'POST',
      url: '/v1/sources/app/events/t',
      headers: { 'x-api-key': KEY, 'content-type': 'application/json', 'content-length': String(2 ** 30) },
      payload: '[',
    });
    expect(oversized.json()).toMatchObject({ status: 413, detail: expect.stringContaining('at most 8 MB') });
    expect(await cupel.waiting()).toBe(0);
  });

  it('is refused while too many events of its source wait, and taken again after a run', async () => {
    const { waitingEventBytes } = LIMITS;
    afterTest(() => Object.assign(LIMITS, { waitingEventBytes }));
    LIMITS.waitingEventBytes = 25_000;
    const cupel = await eventStream();
    await cupel.apply('sources: { other: { kind: upload } }', 'other');
    const event = { v: 1, text: 'x'.repeat(10_000) };
    for (let sent = 0; sent < 3; sent++) await cupel.send(event);
    expect(await cupel.post(event, keyed('late'))).toMatchObject({ status: 503, code: 'backlog_full' });
    expect(await cupel.waiting()).toBe(3);
    expect(await cupel.post(event, { path: 'other/events/t' })).toMatchObject({ status: 202 });
    await cupel.succeeds();
    await expect.poll(() => cupel.post(event, keyed('late')), { timeout: 10_000 }).toMatchObject({ repeated: false });
  });

  it('counts once for each Idempotency-Key, until the key expires', async () => {
    const cupel = await eventStream();
    const answers = await Promise.all(Array.from({ length: 20 }, () => cupel.post({ v: 1 }, keyed('a'))));
    expect(answers.filter(({ repeated }) => repeated === false)).toHaveLength(1);
    await cupel.succeeds();
    expect(await cupel.post({ v: 1 }, keyed('a'))).toMatchObject({ status: 202, accepted: 1, repeated: true });
    expect(await cupel.post({ v: 2 }, keyed('a'))).toMatchObject({ status: 409, code: 'idempotency_conflict' });
    expect(await cupel.post('{', keyed('b'))).toMatchObject({ status: 400 });
    expect(await cupel.post({ v: 3 }, keyed('b'))).toMatchObject({ repeated: false });
    await applyRetention(cupel.service, new Date(Date.now() + 400 * 86_400_000));
    expect(await cupel.post({ v: 4 }, keyed('a'))).toMatchObject({ repeated: false });
    await cupel.succeeds({ full_refresh: true });
    expect(await cupel.values()).toBe('1,3,4');
  });

  it('is taken by a later run if it commits after one with a higher id', async () => {
    const cupel = await eventStream();
    const slow = await cupel.session();
    await slow(`BEGIN; INSERT INTO cupel.events (source, stream, records, amount) VALUES ('app', 't', '{"v": 1}', 1)`);
    await cupel.after({ v: 2 });
    await slow('COMMIT');
    await cupel.succeeds();
    expect(await cupel.values()).toBe('1,2');
  });
});

describe('a stream of events', () => {
  it('supersedes the earlier of two for one key, and lets events leave fields out', async () => {
    const cupel = await eventStream({ table: 'key: k, columns: { coupon: { type: text } }' });
    const first = await cupel.after([
      { k: 'a', v: 1, note: 'x' },
      { k: 'a', v: 2 },
      { k: 'b', v: 3 },
    ]);
    expect(stepOf(first, 'silver.t').rows).toMatchObject({ read: 3, out: 2, superseded: 1, quarantined: 0 });
    const second = await cupel.after([5, 4, 5].map((v) => ({ k: 'b', v })));
    expect(stepOf(second, 'silver.t').method).toBe('incremental');
    expect(await cupel.values()).toBe('2,5');
    await cupel.succeeds({ full_refresh: true });
    expect(await cupel.values()).toBe('2,5');
    expect(await cupel.rows(`SELECT FROM audit.quarantine UNION ALL SELECT FROM audit.drift`)).toEqual([]);
  });

  it.each([
    ['', '2,4,6'],
    ['mode: merge, order: name', '2,3,4,6'],
  ])('keeps its events beside uploaded files, with "%s"', async (source, values) => {
    const cupel = await eventStream({ source, table: 'key: k' });
    await cupel.after({ k: 'a', v: 1 });
    await cupel.send([
      { k: 'a', v: 2 },
      { k: 'b', v: 0 },
    ]);
    await cupel.upload('app', 't.csv', 'k,v\nc,3\nd,5\n');
    await cupel.after({ k: 'b', v: 4 });
    await cupel.upload('app', 't.csv', 'k,v\nd,6\n');
    await cupel.succeeds();
    expect(await cupel.values()).toBe(values);
  });

  it('shows in a dry run, which moves nothing', async () => {
    const cupel = await eventStream();
    for (const v of [1, 2]) {
      await cupel.send({ v });
      const before = await productionState(cupel);
      expect(stepOf(await cupel.succeeds({ dry_run: true }), 'silver.t').rows.inserted).toBe(1);
      expect(await productionState(cupel)).toEqual(before);
      await cupel.succeeds();
    }
    expect(await cupel.values()).toBe('1,2');
  });

  it.each(['restore', 'force', 'discard'])('is paused by a rollback, until a %s', async (way) => {
    const cupel = await eventStream({ table: 'key: k' });
    await cupel.after({ k: 'a', v: 1 });
    const undone = await cupel.after([
      { k: 'a', v: 2 },
      { k: 'b', v: 3 },
    ]);
    const { held } = await cupel.rollBack(undone);
    const paused = await cupel.after({ k: 'a', v: 4 });
    expect(stepOf(paused, 'bronze.app_t').message).toMatch(/^Paused by a rollback, with 1 event waiting.*restore/);
    expect([await cupel.values(), paused.held]).toEqual(['1', held]);
    if (way !== 'force') await cupel.load(way, held[0].load_id);
    await cupel.succeeds({ force: way === 'force' });
    expect(await cupel.values()).toBe(way === 'discard' ? '4' : '3,4');
  });

  it('goes on once the event that blocks it is discarded, and loses no other', async () => {
    const cupel = await eventStream({ table: `key: k, on_drift: { added: block }, ${NO_NEGATIVES}` });
    await cupel.after({ k: 1, v: 1 });
    const blocked = await cupel.after(
      '{"k": 2, "v": 2}\n{"k": 3, "v": -3}\n{"k": 4.5, "odd": 1}\n{"k": 5, "v": 5.125}',
      'blocked',
    );
    const id = Number(/loads\/(\d+)\/discard\?lines=/.exec(blocked.error.message)![1]);
    await cupel.after({ k: 2, v: 6 }, 'blocked');
    expect((await cupel.load('discard', id, { lines: '9' })).error.detail).toContain('no event on line 9');
    const { data: second } = await cupel.load('discard', id, { lines: '3' });
    expect((await cupel.blocks()).error.message).toMatch(/line 2,/);
    const { data: third } = await cupel.load('discard', second.id, { lines: '2' });
    await cupel.succeeds();
    expect(await cupel.values()).toBe('1,5.125,6');
    expect(await cupel.rows(`SELECT line, raw FROM audit.quarantine ORDER BY 1`)).toEqual([
      [2, '{"k":"3","v":"-3"}'],
      [3, '{"k":"4.5","odd":"1"}'],
    ]);
    await cupel.load('discard', third.id);
    await cupel.succeeds();
    expect(await cupel.values()).toBe('1,6');
  });

  it('quarantines the event that would give it too many columns', async () => {
    const cupel = await eventStream();
    await cupel.after({ v: 1 });
    await cupel.rows(
      `INSERT INTO cupel.names SELECT 'app:columns:t', 'f' || n, 'f' || n FROM generate_series(1, 1498) n`,
    );
    await cupel.after([{ v: 2, last: 1 }, { v: 3, extra: 1 }, { v: 4 }]);
    expect(await cupel.values()).toBe('1,2,4');
    expect(await cupel.value('SELECT reason FROM audit.quarantine')).toContain('1500 columns');
  });

  it('keeps its waiting events when its source is removed, unless they are dropped', async () => {
    const cupel = await eventStream();
    const remove = (drop) =>
      cupel.client.DELETE('/v1/sources/{name}', { params: { path: { name: 'app' }, query: { drop } } });
    await cupel.post({ v: 1 }, keyed('a'));
    await cupel.apply('{}');
    expect([(await cupel.post({ v: 2 })).status, await cupel.waiting()]).toEqual([404, 1]);
    expect((await remove(true)).response.status).toBe(204);
    await cupel.define();
    const { run_id } = await cupel.post({ v: 3 }, { ...keyed('a'), path: 'app/events/t?run=true' });
    await eventually(() => cupel.value('SELECT finished_at FROM cupel.runs WHERE id = $1', [run_id]));
    expect(await cupel.values()).toBe('3');
  });
});
