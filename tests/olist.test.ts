import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { gunzipSync, gzipSync } from 'node:zlib';
import { beforeAll, describe, expect, it } from 'vitest';
import { loadProject } from '../src/projects/load.ts';
import { olistDataTests } from './data/olist.ts';
import { olistMonitorTests } from './monitors/olist.ts';
import { stepOf, worked } from './support/cupel.ts';
import { realOlist } from './support/olist.ts';
import { findProgram } from './support/programs.ts';
import { hasReference, REFERENCE } from './support/reference.ts';
import { afterFile, sandbox } from './support/sandbox.ts';

const psql = findProgram('psql');

describe.skipIf(!hasReference)('the real Olist data', { timeout: 240_000 }, () => {
  const cleanup = afterFile();
  let cupel;
  let run;
  beforeAll(async () => {
    cupel = await realOlist(cleanup);
    run = await cupel.succeeds();
  }, 240_000);

  it('lands every row', async () => {
    expect(Object.fromEntries(await cupel.rows('SELECT stream, rows_loaded FROM audit.loads'))).toEqual({
      customers: 99_441,
      geolocation: 1_000_163,
      order_items: 112_650,
      payments: 103_886,
      reviews: 99_224,
      orders: 99_441,
      products: 32_951,
      sellers: 3095,
      category_translation: 71,
    });
    expect(stepOf(run, 'silver.geolocation').rows).toMatchObject({
      read: 1_000_163,
      out: 738_300,
      duplicates: 261_863,
    });
  });

  it.each([
    ['count(*) FROM audit.quarantine', '0'],
    [
      `count(*), count(DISTINCT zip), count(*) FILTER (WHERE 'outside_brazil' = ANY(_flags)) FROM silver.geolocation`,
      '738300,19015,33',
    ],
    ['sum(price), sum(freight_value), sum(payment_value) FROM gold.fact_orders', '13591643.70,2251909.54,16008872.12'],
    [
      'category_english, revenue FROM gold.category_performance ORDER BY 2 DESC LIMIT 3',
      'health_beauty,1258681.34,watches_gifts,1205005.68,bed_bath_table,1036988.68',
    ],
    ['count(*), sum(revenue) FROM gold.sales_daily', '614,13494400.74'],
    [`count(*) FROM silver.customers WHERE zip LIKE '0%'`, '23995'],
    [`count(*) FROM silver.reviews WHERE message ~ '[\\r\\n]'`, '3852'],
    ['count(*) FROM silver.customers WHERE zip NOT IN (SELECT zip FROM gold.dim_geolocation)', '278'],
  ])('gives the right %s', async (query, expected) => {
    expect(String(await cupel.rows(`SELECT ${query}`))).toBe(expected);
  });

  it.each([
    ['delivery_anomaly', 1382],
    ['payment_mismatch', 1076],
    ['uncategorized', 610],
  ])('lists %s in SQL and over REST', async (rule, expected) => {
    expect(await cupel.value('SELECT count(*)::int FROM audit.anomalies WHERE rule = $1', [rule])).toBe(expected);
    const ids = new Set();
    let cursor;
    do {
      const { data } = await cupel.client.GET('/v1/audit/anomalies', {
        params: { query: { rule, limit: 1000, cursor } },
      });
      for (const { id } of data.items) ids.add(id);
      cursor = data.next_cursor;
    } while (cursor);
    expect(ids.size).toBe(expected);
  });

  it.skipIf(!psql)('equals the plain SQL script in every table, view, column and cell', async () => {
    const baseline = await sandbox({ migrated: false });
    const data = path.join(REFERENCE, 'olist/data');
    for (const file of readdirSync(data))
      baseline.write({ [file.replace('.gz', '')]: gunzipSync(readFileSync(path.join(data, file))) });
    await promisify(execFile)(
      psql,
      ['-Xq', '-v', 'ON_ERROR_STOP=1', '-f', path.join(REFERENCE, 'olist/baseline.sql'), baseline.url],
      { cwd: baseline.folder },
    );

    const relations = `SELECT table_schema || '.' || table_name, table_type FROM information_schema.tables WHERE table_schema IN ('silver', 'gold') ORDER BY 1`;
    expect(await cupel.rows(relations)).toEqual(await baseline.rows(relations));
    for (const [name] of await baseline.rows(relations)) {
      const [expected, own] = [await baseline.types(name), await cupel.types(name)];
      // In silver, the script's flag columns are rules.
      const isRule = (column) => name.startsWith('silver.') && expected[column] === 'boolean';
      expect(Object.entries(own), name).toEqual(Object.entries(expected).filter(([column]) => !isRule(column)));
      const digest = (cell) =>
        `SELECT count(*), sum(hashtextextended(ROW(${Object.keys(expected).map(cell).join(', ')})::text, 0)) FROM ${name}`;
      const [ours, theirs] = await Promise.all([
        cupel.rows(digest((column) => (isRule(column) ? `'${column}' = ANY(_flags)` : `"${column}"`))),
        baseline.rows(digest((column) => `"${column}"`)),
      ]);
      expect(ours, name).toEqual(theirs);
    }
  });

  olistDataTests(() => cupel);
  olistMonitorTests(() => cupel);

  it('does nothing on a second run', async () => {
    expect(worked(await cupel.succeeds())).toEqual([]);
  });

  it('shows a changed model in a dry run and builds it in an environment, leaving production alone', async () => {
    const { project } = await loadProject(cupel.folder);
    project.models.fact_payments.sql = project.models.fact_payments.sql.replace(
      `'zero_payment' = ANY (payments._flags)`,
      'payments.value < 1',
    );
    const before = await cupel.rows('SELECT p::text FROM cupel.publications p ORDER BY 1');
    const updated = await cupel.value('SELECT count(*)::int FROM silver.payments WHERE value > 0 AND value < 1');

    const dry = await cupel.succeeds({ dry_run: true, project });
    expect(stepOf(dry, 'gold.fact_payments').rows).toMatchObject({ inserted: 0, updated, deleted: 0 });
    expect(worked(await cupel.succeeds({ environment: 'dev', project }))).toEqual([
      'gold.data_quality_flags',
      'gold.fact_payments',
      'gold.payment_mix',
    ]);
    const zeros = (schema) =>
      cupel.value(`SELECT rows::int FROM ${schema}.data_quality_flags WHERE flag = 'zero_payment'`);
    expect([await zeros('gold'), await zeros('dev_gold')]).toEqual([9, 9 + updated]);
    expect(await cupel.rows('SELECT p::text FROM cupel.publications p ORDER BY 1')).toEqual(before);
  });

  it('is restored exactly by a rollback, and does not publish the bad file again', async () => {
    const tables = ['silver.payments', 'gold.fact_orders', 'gold.fact_payments', 'gold.payment_mix', 'audit.anomalies'];
    const digests = () =>
      cupel.rows(
        `SELECT ${tables.map((table) => `(SELECT sum(hashtextextended(t::text, 0)) FROM ${table} t)`).join(', ')}`,
      );
    const before = await digests();
    const file = 'data/olist_order_payments_dataset.csv.gz';
    const lines = gunzipSync(readFileSync(path.join(cupel.folder, file)))
      .toString()
      .split('\n');
    cupel.write({ [file]: null });
    cupel.write({
      [file]: gzipSync(
        lines
          .filter((_line, index) => index % 200 !== 7)
          .map((line, index) => (index % 100 === 50 ? `${line}9` : line))
          .join('\n'),
      ),
    });

    const bad = await cupel.succeeds();
    expect((await digests())[0].filter((digest, index) => digest === before[0][index])).toEqual([]);
    await cupel.client.POST('/v1/runs/{id}/rollback', { params: { path: { id: bad.id }, query: { wait: true } } });
    expect(await digests()).toEqual(before);
    expect(worked(await cupel.succeeds())).toEqual([]);
  });

  it('blocks the naive three-way join, naming the fan-out and both sums, and leaves gold as it was', async () => {
    const params = { path: { name: 'fact_orders' } };
    const { key, conserves, rules } = (await cupel.client.GET('/v1/models/{name}', { params })).data;
    const sql = `SELECT order_id, price, freight_value, value AS payment_value, false AS payment_mismatch
      FROM silver.orders LEFT JOIN silver.order_items USING (order_id)
      LEFT JOIN silver.payments USING (order_id) LEFT JOIN silver.reviews USING (order_id)`;
    const gold = 'SELECT count(*), sum(price), max(xmin::text) FROM gold.fact_orders';
    const before = await cupel.rows(gold);
    await cupel.client.PUT('/v1/models/{name}', { params, body: { key, conserves, rules, sql } });

    const { message } = (await cupel.blocks()).error;
    expect(message).toMatch(/119,143 rows for 99,441 values/);
    expect(message).toMatch(
      /price sums to 14273699\.65 but silver\.order_items\.price sums to 13591643\.70, 5\.02% too high.*fan-out/,
    );
    expect(message).toMatch(/sums to 16008872\.12, 28\.55% too high/);
    expect(await cupel.rows(gold)).toEqual(before);
  });
});
