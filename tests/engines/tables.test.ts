import { describe, expect, it } from 'vitest';
import { stepOf, worked } from '../support/cupel.ts';
import { cluster, lake, web } from './support.ts';

const NEGATIVE = 'rules: { negative: { when: v < 0, then: quarantine }, large: { when: v > 100 } }';
const ROWS = 'SELECT k, v FROM iceberg.silver.t ORDER BY 1, 2';

async function start(stream: string, table: string, values: string) {
  const cupel = await lake();
  await cupel.trino(`CREATE TABLE iceberg.raw.t (k, v, day) AS VALUES ${values}`);
  await cupel.define(web(stream, table));
  const add = (more: string) => cupel.trino(`INSERT INTO iceberg.raw.t VALUES ${more}`);
  return { ...cupel, add, first: await cupel.succeeds() };
}

describe.skipIf(!cluster)('a table on an engine', () => {
  it('mirrors its source, writes only differences, and is skipped while the snapshot stays', async () => {
    const { trino, first, succeeds, rows, sent, stored, add } = await start(
      '',
      `key: k, ${NEGATIVE}`,
      '(1, 1, 1), (2, -2, 1), (3, 300, 1), (4, 4, 1), (4, 4, 1)',
    );
    expect(stepOf(first, 'silver.t').rows).toMatchObject({
      read: 5,
      out: 3,
      quarantined: 1,
      duplicates: 1,
      flagged: 1,
      inserted: 3,
    });
    expect(await trino('SELECT * FROM iceberg.silver.t ORDER BY 1')).toEqual([
      [1, 1, 1, []],
      [3, 300, 1, ['large']],
      [4, 4, 1, []],
    ]);
    expect(await trino('SELECT k, _flags FROM iceberg.quarantine.silver_t')).toEqual([[2, ['negative']]]);
    expect(
      await rows(`SELECT rule, raw::jsonb ->> 'v', reason ~ 'iceberg.quarantine.silver_t' FROM audit.quarantine`),
    ).toEqual([['negative', '-2', true]]);
    expect(await rows(`SELECT rule, record ->> 'k' FROM audit.anomalies`)).toEqual([['large', '3']]);

    await sent();
    expect(worked(await succeeds())).toEqual([]);
    expect(await sent()).toHaveLength(1);

    await trino('UPDATE iceberg.raw.t SET v = 2 WHERE k IN (2, 3)');
    await trino('DELETE FROM iceberg.raw.t WHERE k = 4');
    await add('(5, 5, 2)');
    expect(stepOf(await succeeds(), 'silver.t').rows).toMatchObject({ inserted: 2, updated: 1, deleted: 1 });
    expect(await trino(ROWS)).toEqual([
      [1, 1],
      [2, 2],
      [3, 2],
      [5, 5],
    ]);
    expect(await trino('SELECT * FROM iceberg.quarantine.silver_t')).toEqual([]);
    expect(await rows('SELECT rule FROM audit.anomalies UNION ALL SELECT rule FROM audit.quarantine')).toEqual([]);
    expect(await stored()).toEqual(['silver_t', 'versions']);
    const [[table]] = await rows(`SELECT shape #>> '{engine,table}' FROM cupel.publications`);
    expect(await trino(`SELECT count(*), count_if(k = 1) FROM ${table}`)).toEqual([[7, 1]]);
  });

  it('merges by cursor: the last day again, late rows too, and keeps what the source has expired', async () => {
    const cupel = await start(
      'mode: merge, cursor: day',
      `key: k, ${NEGATIVE}`,
      '(1, 1, 1), (2, 2, 1), (1, 10, 2), (3, 3, 2)',
    );
    const { trino, succeeds, add } = cupel;
    expect(stepOf(cupel.first, 'silver.t').rows).toMatchObject({ read: 4, out: 3, superseded: 1 });
    await add('(4, 4, 2), (2, 20, 3), (3, -3, 3)');
    expect(stepOf(await succeeds(), 'silver.t')).toMatchObject({
      method: 'incremental',
      rows: { read: 5, inserted: 1, updated: 1, quarantined: 1 },
    });
    await add('(5, 5, 4)');
    expect(stepOf(await succeeds(), 'silver.t').rows).toMatchObject({ read: 3, inserted: 1 });

    await trino('DELETE FROM iceberg.raw.t WHERE day = 1');
    await add('(6, 6, 2), (2, 15, 2)');
    expect(stepOf(await succeeds(), 'silver.t')).toMatchObject({
      method: 'incremental',
      rows: { inserted: 1, updated: 0 },
    });
    const all = [
      [1, 10],
      [2, 20],
      [3, 3],
      [4, 4],
      [5, 5],
      [6, 6],
    ];
    expect(await trino(ROWS)).toEqual(all);
    expect(await trino('SELECT k FROM iceberg.quarantine.silver_t')).toEqual([[3]]);

    await trino('DELETE FROM iceberg.raw.t WHERE day < 4');
    await cupel.define(
      web('mode: merge, cursor: day', 'key: k, rules: { small: { when: v < 5 } }, columns: { v: { type: bigint } }'),
    );
    await succeeds();
    expect(await trino(ROWS)).toEqual(all.with(2, [3, -3]));
    expect(await trino('SELECT k FROM iceberg.silver.t WHERE cardinality(_flags) > 0 ORDER BY 1')).toEqual([[3], [4]]);
    await succeeds({ full_refresh: true });
    expect(await trino(ROWS)).toEqual([[5, 5]]);
  });

  it('appends each row once, repeats included, also when it comes below every cursor', async () => {
    const { trino, succeeds, add } = await start('mode: append, cursor: day', '', '(1, 1, 5), (1, 1, 5), (2, 2, 6)');
    await add('(2, 2, 6), (3, NULL, 7)');
    expect(stepOf(await succeeds(), 'silver.t')).toMatchObject({
      method: 'incremental',
      rows: { read: 3, inserted: 2 },
    });
    await add('(0, 0, 1), (9, 9, NULL)');
    const late = stepOf(await succeeds(), 'silver.t');
    expect(late).toMatchObject({ method: 'full', rows: { inserted: 2, deleted: 0 } });
    expect(late.reason).toContain('below every cursor');
    expect((await trino(ROWS)).map(([k]) => k)).toEqual([0, 1, 1, 2, 2, 3, 9]);
  });

  it('judges a bad day by itself, and shows none of it', async () => {
    const cupel = await start('mode: append, cursor: day', NEGATIVE, '(0, 0, 0)');
    const many = (day: number, v: number, amount: number) =>
      cupel.trino(`INSERT INTO iceberg.raw.t SELECT n, ${v}, ${day} FROM UNNEST(sequence(1, ${amount})) t(n)`);
    await many(1, 1, 9000);
    await cupel.succeeds();
    await many(2, -1, 250);
    expect((await cupel.blocks()).error.message).toContain('250 of 250 new rows');
    expect(await cupel.trino('SELECT count(*) FROM iceberg.quarantine.silver_t')).toEqual([[0]]);
    expect(await cupel.stored()).toEqual(['silver_t', 'versions']);
    await cupel.succeeds({ force: true });
    await many(3, 1, 10);
    const run = await cupel.succeeds();
    expect(stepOf(run, 'silver.t').message).toContain('250 rows broke negative');
    expect(await cupel.value('SELECT count(*)::int FROM audit.quarantine')).toBe(100);
    expect(
      await cupel.value(`SELECT failing_rows FROM audit.checks WHERE run_id = $1 AND name = 'negative'`, [run.id]),
    ).toBe(250);
  });

  it('reads Parquet through Hive, names, casts and drops its columns, and notices drift', async () => {
    const cupel = await lake();
    const create = (more: string) =>
      cupel.trino(`CREATE TABLE hive.raw.t WITH (format = 'PARQUET') AS SELECT CAST(id AS smallint) "Order Id", price, mail, ${more}
        FROM (VALUES (1, ' 1.50', 'a@x'), (2, '1.005', 'b@x'), (3, '', NULL)) t(id, price, mail)`);
    await create(`TIMESTAMP '2026-01-01 10:00:00.123' at`);
    const columns = `price: { type: "numeric(5,2)" }, mail: { drop: true }, masked: { from: mail, using: "upper(substr(value, 1, 1))" }`;
    await cupel.define(web('', `columns: { ${columns} }`).replace('iceberg.raw', 'hive.raw'));
    await cupel.succeeds();
    const at = '2026-01-01 10:00:00.123000';
    expect(await cupel.trino('SELECT * FROM iceberg.silver.t ORDER BY order_id')).toEqual([
      [1, '1.50', 'A', at, []],
      [2, null, 'B', at, ['price_cast']],
      [3, null, null, at, []],
    ]);
    expect(stepOf(await cupel.succeeds(), 'silver.t').rows).toMatchObject({ inserted: 0, deleted: 0 });
    const { data } = await cupel.client.POST('/v1/sources/{name}/discover', { params: { path: { name: 'web' } } });
    expect(data.streams[0].columns[0]).toEqual({ name: 'order_id', label: 'order id', type: 'smallint' });

    await cupel.trino('DROP TABLE hive.raw.t');
    await create('true seen');
    expect((await cupel.blocks()).error.message).toContain('The column at is missing from hive.raw.t');
    await cupel.succeeds({ force: true });
    await cupel.succeeds();
    expect(await cupel.trino('SELECT DISTINCT at, seen FROM iceberg.silver.t')).toEqual([[null, true]]);
  });

  it('is built afresh if its stored table was dropped by hand', async () => {
    const cupel = await start('mode: merge, cursor: day', 'key: k', '(1, 1, 1), (2, 2, 2)');
    await cupel.trino(`DROP TABLE ${await cupel.value(`SELECT shape #>> '{engine,table}' FROM cupel.publications`)}`);
    await cupel.add('(3, 3, 3)');
    expect(stepOf(await cupel.succeeds(), 'silver.t').reason).toContain('by hand');
    expect(await cupel.trino('SELECT count(*) FROM iceberg.silver.t')).toEqual([[3]]);
  });
});
