import { appendFileSync, closeSync, openSync, writeSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { shop, startCupel, stepOf } from '../support/cupel.ts';
import { afterTest, csv } from '../support/sandbox.ts';
import { feed, NO_NEGATIVES, rows } from './support.ts';

describe('a blocked run', () => {
  it('keeps a good file that leaves the folder meanwhile', async () => {
    const cupel = await feed('append', { table: NO_NEGATIVES });
    await cupel.after({ 'd1.csv': rows('1,1') });
    await cupel.after({ 'd2.csv': rows('2,-2'), 'd3.csv': rows('3,3') }, 'blocked');
    await cupel.after({ 'd3.csv': null, 'd2.csv': rows('2,2') });
    expect(await cupel.values()).toEqual([1, 2, 3]);
  });

  it('is held against the only new file when a model fails, and says how to withdraw one of several', async () => {
    const rest = `models: { m: { sql: "SELECT min(v) AS v FROM silver.t", ${NO_NEGATIVES} } }`;
    const cupel = await feed('append', { rest });
    await cupel.after({ 'd1.csv': rows('1,1') });
    await cupel.after({ 'd2.csv': rows('2,-2') }, 'blocked');
    await cupel.after({ 'd3.csv': rows('3,3') }, 'blocked');
    await cupel.after({ 'd2.csv': null, 'd3.csv': null });
    expect(await cupel.values()).toEqual([1, 3]);

    await cupel.after({ 'd4.csv': rows('4,-4'), 'd5.csv': rows('5,5') }, 'blocked');
    const { error } = await cupel.after({ 'd4.csv': null }, 'blocked');
    expect(error.message).toContain('load 4 (d4.csv). To withdraw one, POST /v1/loads/4/discard.');
    await cupel.load('discard', 4);
    await cupel.succeeds();
    expect(await cupel.values()).toEqual([1, 3, 5]);
  });

  it.each([
    ['d3.csv', Buffer.from('k,v\n3,\xe9\n', 'latin1')],
    ['d3.zip', Buffer.from('PK cut short')],
  ])('keeps a good file that leaves while %s cannot be read', async (file, content) => {
    const cupel = await feed('append');
    await cupel.after({ 'd1.csv': rows('1,1') });
    const { error } = await cupel.after({ 'd2.csv': rows('2,2'), [file]: content, 'd4.csv': rows('4,4') }, 'failed');
    expect(error.message).toContain(`Cannot read ${file}`);
    expect(await cupel.values()).toEqual([1]);
    await cupel.after({ 'd2.csv': null, 'd4.csv': null, [file]: null });
    expect(await cupel.values()).toEqual([1, 2, 4]);
  });

  it('is not held against rows that refer to a table which has changed too', async () => {
    const cupel = await startCupel();
    await cupel.apply(`
      sources: { shop: { kind: files, path: ., streams: { p: {}, c: { glob: "c*", mode: append } } } }
      tables: { p: { from: shop.p, key: id }, c: { from: shop.c, references: { id: { table: p, then: block } } } }`);
    cupel.write({ 'p.csv': 'id\n1\n2\n', 'c1.csv': 'id\n1\n' });
    await cupel.succeeds();
    cupel.write({ 'p.csv': 'id\n1\n', 'c2.csv': 'id\n2\n' });
    await cupel.blocks();
    cupel.write({ 'p.csv': 'id\n1\n2\n', 'c2.csv': null });
    await cupel.succeeds();
    expect(await cupel.rows('SELECT id FROM silver.c ORDER BY 1')).toEqual([[1], [2]]);

    cupel.write({ 'c3.csv': 'id\n3\n' });
    await cupel.blocks();
    cupel.write({ 'c3.csv': null });
    expect(stepOf(await cupel.succeeds(), 'bronze.shop_c').message).toContain('is withdrawn as c3.csv has left');
  });

  it('is mended by a new version of the file on which an expression failed', async () => {
    const cupel = await feed('merge', { table: 'columns: { v: { using: 10 / value } }' });
    await cupel.after({ 'a.csv': rows('1,0'), 'b.csv': rows('2,5') }, 'failed');
    await cupel.after({ 'a.csv': rows('1,1'), 'b.csv': null });
    expect(await cupel.values()).toEqual([2, 10]);
  });
});

describe('gates and checks', () => {
  it('judge each load alone', async () => {
    const cupel = await feed('append');
    await cupel.after({ 'a.csv': rows('0,0') });
    await cupel.after({ 'b.csv': csv('k,v', 30, (n) => `${n},oops`) }, 'blocked');
    const { error } = await cupel.after({ 'c.csv': csv('k,v', 1000, (n) => `${n},${n}`) }, 'blocked');
    expect(error.message).toContain('30 of 30 new rows in b.csv');
    await cupel.after({ 'b.csv': null, 'c.csv': null });
    expect(await cupel.values()).toHaveLength(1001);
  });

  it('hold each load to a tolerance, however large the others are', async () => {
    const cupel = await feed('append', { table: 'rules: { negative: { when: v < 0, tolerate: 5% } }' });
    await cupel.after({ 'b.csv': csv('k,v', 30, (n) => `${n},-1`) }, 'blocked');
    const { error } = await cupel.after({ 'c.csv': csv('k,v', 1000, (n) => `${n},${n - 20}`) }, 'blocked');
    expect(error.message).toContain('broken by 30 rows of b.csv (100%)');
    await cupel.after({ 'b.csv': null, 'c.csv': null });
    expect(await cupel.values()).toHaveLength(1000);
  });

  it.each([{}, { full_refresh: true }])(
    'count the rows that lose for want of a readable latest_by: %o',
    async (how) => {
      const cupel = await feed('merge', { table: 'latest_by: at' });
      const stamps = (amount, stamp) => csv('k,v,at', amount, (n) => `${n},${stamp.length},${stamp}`);
      await cupel.after({ 'd1.csv': stamps(200, '2026-01-01 10:00:00') });
      cupel.write({ 'd2.csv': stamps(200, '2026-01-02T10:00:00Z') });
      expect((await cupel.blocks(how)).error.message).toContain('200 of 200 new rows');
      expect(await cupel.value(`SELECT count(*)::int FROM audit.anomalies WHERE rule = 'at_cast' AND blocked`)).toBe(
        200,
      );

      cupel.write({ 'd2.csv': stamps(2, '2026-01-02T10:00:00Z') });
      await cupel.succeeds(how);
      await cupel.succeeds({ full_refresh: true });
      expect(await cupel.rows('SELECT rule, file, line, value FROM audit.anomalies ORDER BY line')).toEqual([
        ['at_cast', 'd2.csv', 2, '2026-01-02T10:00:00Z'],
        ['at_cast', 'd2.csv', 3, '2026-01-02T10:00:00Z'],
      ]);
    },
  );

  it('hold a new row to a blocking rule although a later one supersedes it', async () => {
    const cupel = await feed('merge', { table: NO_NEGATIVES });
    const { error } = await cupel.after({ 'd1.csv': rows('1,-1'), 'd2.csv': rows('1,2') }, 'blocked');
    expect(error.message).toContain('d1.csv, line 2');
  });
});

describe('force', () => {
  const full = csv('id', 200, String);
  async function shrunk() {
    const cupel = await shop({ 'a.csv': full, 'b.csv': full });
    await cupel.succeeds();
    cupel.write({ 'a.csv': csv('id', 50, String) });
    const sizes = () =>
      cupel.rows('SELECT (SELECT count(*)::int FROM silver.shop_a), count(*)::int FROM silver.shop_b');
    return { ...cupel, sizes, blocked: await cupel.blocks() };
  }

  it.each([
    ['both emptied', { 'a.csv': 'id\n', 'b.csv': 'id\n' }],
    ['another shrunk', { 'b.csv': csv('id', 50, String) }],
    ['the same one shrunk further', { 'a.csv': csv('id', 5, String) }],
  ])('overrides only the gates that were shown: %s', async (_name, files) => {
    const cupel = await shrunk();
    cupel.write(files);
    await cupel.blocks({ force: true });
    expect(await cupel.sizes()).toEqual([[200, 200]]);
    await cupel.succeeds({ force: true });
  });

  it.each([
    ['a rule', csv('k,v', 200, () => '1,-1'), {}],
    ['a dry run', csv('k,v', 50, () => '1,1'), { dry_run: true }],
  ])('empties no table after a block by %s', async (_name, content, request) => {
    const cupel = await feed('replace', { table: NO_NEGATIVES });
    await cupel.after({ 'a.csv': csv('k,v', 200, () => '1,1') });
    cupel.write({ 'a.csv': content });
    await cupel.blocks(request);
    cupel.write({ 'a.csv': rows() });
    expect((await cupel.blocks({ force: true })).error.message).toContain('would be emptied');
  });

  it('overrides those of the run that it names, whatever has blocked since', async () => {
    const cupel = await shrunk();
    const force = { force: true, blocked_run: cupel.blocked.id };
    cupel.write({ 'b.csv': 'id\n' });
    await cupel.blocks();
    await cupel.blocks(force);
    cupel.write({ 'b.csv': full });
    await cupel.succeeds(force);
    expect(await cupel.sizes()).toEqual([[50, 200]]);
  });
});

describe('a local file that is being written', () => {
  const content = csv('k,v', 200, (n) => `${n},1234.56`);
  const cut = content.indexOf('121,12') + '121,12'.length;

  it('is not read while it grows', async () => {
    const cupel = await feed('replace');
    const file = path.join(cupel.folder, 'a.csv');
    appendFileSync(file, content.slice(0, cut));
    const running = cupel.succeeds();
    for (const part of [content.slice(cut, cut + 20), content.slice(cut + 20)]) {
      await sleep(600);
      appendFileSync(file, part);
    }
    await running;
    expect(await cupel.rows('SELECT count(*)::int, min(v) FROM silver.t')).toEqual([[200, '1234.56']]);
  });

  it.runIf(process.platform === 'linux')('is left for later while its stalled writer has it open', async () => {
    const cupel = await feed('append');
    const writer = openSync(path.join(cupel.folder, 'b.csv'), 'w');
    afterTest(() => closeSync(writer));
    writeSync(writer, content.slice(0, cut));
    const run = await cupel.after({ 'a.csv': rows('0,1') });
    expect(stepOf(run, 'source.shop').message).toBe('Left alone, as still being written: b.csv');
    expect(await cupel.values()).toEqual([1]);
  });

  it('is read once it has been quiet, though it was written just before the run', async () => {
    const cupel = await shop({ 'a.csv': 'id\n1\n', 'b.csv': 'id\n1\n' });
    await cupel.succeeds();
    appendFileSync(path.join(cupel.folder, 'a.csv'), '2\n');
    await cupel.succeeds();
    expect(await cupel.rows('SELECT id FROM silver.shop_a ORDER BY 1')).toEqual([[1], [2]]);
  });

  it('holds up nothing if no stream reads it', async () => {
    const cupel = await shop({ 'a.csv': 'id\n1\n' });
    await cupel.apply('sources: { shop: { kind: files, path: ., quiet_for: 1h } }');
    appendFileSync(path.join(cupel.folder, 'run.log'), 'just now');
    await cupel.succeeds();
    expect(await cupel.value('SELECT id FROM silver.shop_a')).toBe(1);
  });
});
