import { describe, expect, it } from 'vitest';
import { summaryOf } from '../../src/cli/summary.ts';
import { advanceSchedules } from '../../src/runs/schedules/scheduler.ts';
import { watchSchedules, watchTables } from '../../src/runs/upkeep/overdue.ts';
import { SHOP, shop, startCupel, worked } from '../support/cupel.ts';
import { csv, eventually } from '../support/sandbox.ts';
import { later, startReceiver } from './support.ts';

const warnings = (cupel, columns = 'rule, column_name, value, file, line') =>
  cupel.rows(`SELECT ${columns} FROM audit.anomalies WHERE monitor ORDER BY table_name, rule, file, line`);
const hook = ({ url }) => `destinations: { oncall: { kind: webhook, url: "${url}" } }\n`;
const raised = async (cupel) => (await cupel.rows('SELECT type FROM audit.alerts ORDER BY id')).flat();
const DAILY = 'sources: { shop: { kind: files, path: ., streams: { a: { glob: "*.csv", mode: append } } } }\n';

describe('the outlier monitor', () => {
  const shares = (odd = {}) => csv('id,share', 40, (id) => `${id},${odd[id] ?? id * 2.5}`);

  it('lists absurd values once, alters nothing, and follows mends and rollbacks', async () => {
    const receiver = await startReceiver();
    const table = 'tables: { a: { from: shop.a, key: id, rules: { outlier: { when: "id = 3" } } } }\n';
    const cupel = await shop({ 'a.csv': shares({ 3: '9472482.51', 9: '-59577' }) }, table + hook(receiver));
    await cupel.succeeds({ dry_run: true });
    await cupel.succeeds({ environment: 'dev' });
    expect([await warnings(cupel), await raised(cupel)]).toEqual([[], []]);

    const run = await cupel.succeeds();
    const both = [
      ['outlier', 'share', '9472482.51', 'a.csv', 4],
      ['outlier', 'share', '-59577', 'a.csv', 10],
    ];
    expect(await warnings(cupel)).toEqual(both);
    expect(await cupel.rows('SELECT share, _flags FROM silver.a WHERE id = 9')).toEqual([['-59577', []]]);
    expect(
      summaryOf(
        run as never,
        (await cupel.client.GET('/v1/runs/{id}/findings', { params: { path: { id: run.id } } })).data,
      ),
    ).toContain('Unusual in silver.a: share is 9472482.51');
    expect((await receiver.events(1))[0].text).toBe(
      'silver.a was published, but looks unusual.\nshare is 9472482.51, while its ordinary values are within ±300. (1 more)',
    );
    const { data } = await cupel.client.GET('/v1/audit/anomalies', { params: { query: { monitor: false } } });
    expect(data.items).toMatchObject([{ rule: 'outlier', message: null, line: 4 }]);

    await cupel.succeeds({ full_refresh: true });
    cupel.write({ 'a.csv': shares({ 9: '-59577' }) });
    const { id } = await cupel.succeeds();
    expect(await warnings(cupel)).toEqual([both[1]]);
    await cupel.client.POST('/v1/runs/{id}/rollback', { params: { path: { id }, query: { wait: true } } });
    expect(await warnings(cupel)).toEqual(both);
    expect(await raised(cupel)).toEqual(['anomaly.found']);
  });

  it('finds an absurd value after many cells that hold none', async () => {
    const after = (cell, amount) =>
      csv('k,n', 300, (id) => `x${id},${id <= amount ? cell : id === 290 ? 99_999_999 : id}`);
    const cupel = await shop(
      { 'dashes.csv': after('-', 100), 'errors.csv': after('#DIV/0!', 100), 'strays.csv': after('12 or so', 30) },
      `tables:
        errors: { from: shop.errors, gates: { max_rejected: 50% } }
        strays: { from: shop.strays, gates: { max_rejected: 50% }, columns: { n: { type: integer } } }`,
    );
    await cupel.succeeds();
    expect(await warnings(cupel, 'file, value')).toEqual(
      ['errors', 'dashes', 'strays'].map((name) => [`${name}.csv`, '99999999']),
    );
  });

  it('reads numbers however they are spelled, and leaves alone what it cannot or should not judge', async () => {
    const column = (usual, odd) => csv('k;n', 40, (id) => `x${id};${id === 5 ? odd : usual(id)}`);
    const cupel = await shop(
      {
        'commas.csv': column((id) => `${id},25`, '9.472.482,51'),
        'exponent.csv': column((id) => `0.0${id}`, '3.4e38'),
        'fractions.csv': column((id) => `0.000${id}`, '59.5'),
        'least.csv': column((id) => id, '-2147483648'),
        'percent.csv': column((id) => `${id}.5%`, '59,577%'),
        'keyed.csv': column((id) => id, '999999'),
        'quiet.csv': column((id) => id, '999999'),
        'ranged.csv': column((id) => id, '999999'),
        'tail.csv': column((id) => Math.round(1.5 ** id), '1'),
      },
      `tables:
        least: { from: shop.least, columns: { n: { type: integer } } }
        keyed: { from: shop.keyed, key: n }
        quiet: { from: shop.quiet, monitors: false }
        ranged: { from: shop.ranged, columns: { n: { range: { max: 1000000 } } } }`,
    );
    await cupel.succeeds();
    expect(await warnings(cupel, 'file, value::float8')).toEqual([
      ['least.csv', '-2147483648'],
      ['commas.csv', '9472482.51'],
      ['exponent.csv', '3.4e+38'],
      ['fractions.csv', '59.5'],
      ['percent.csv', '595.77'],
    ]);
  });

  it('judges an incremental build by the whole column, and keeps the findings of the other rows', async () => {
    const cupel = await startCupel();
    cupel.write({ '1.csv': shares({ 3: '70000' }) });
    await cupel.apply(`${DAILY}tables: { a: { from: shop.a, key: id } }`);
    await cupel.succeeds();
    cupel.write({ '2.csv': 'id,share\n41,59577\n' });
    await cupel.succeeds();
    expect(await warnings(cupel, 'value')).toEqual([['70000'], ['59577']]);
  });
});

it('warns once of a load whose volume or null rate breaks with its history', async () => {
  const cupel = await startCupel();
  const day = (rows, row = (id) => `${id},${id},x`) => csv('id,n,note', rows, row);
  for (let number = 1; number <= 8; number++) cupel.write({ [`0${number}.csv`]: day(300 + number) });
  await cupel.apply(DAILY);
  await cupel.succeeds();
  expect(await warnings(cupel)).toEqual([]);

  cupel.write({ '09.csv': day(90), '10.csv': day(92) });
  await cupel.succeeds();
  cupel.write({ '11.csv': day(300, (id) => `${id},${id % 2 ? 'N/A' : id},${id % 4 ? 'x' : ''}`) });
  await cupel.succeeds();
  await cupel.succeeds({ full_refresh: true });
  expect((await warnings(cupel, 'message')).flat().toSorted()).toEqual([
    '09.csv has 90 rows, where 305 rows would be usual.',
    'In 11.csv, n is empty in 50% of the rows, where 0% would be usual.',
    'In 11.csv, note is empty in 25% of the rows, where 0% would be usual.',
  ]);
});

it('reports a table past stale_after once, until a new load is published', async () => {
  const receiver = await startReceiver();
  const table = (limit) => `tables: { a: { from: shop.a, stale_after: ${limit} } }\n${hook(receiver)}`;
  const cupel = await shop({ 'a.csv': 'n\n1\n' }, table('9d'));
  await cupel.succeeds();
  await cupel.apply(SHOP + table('26h'));
  expect(worked(await cupel.succeeds())).toEqual([]);
  await watchTables(cupel.service.database, later(1));
  expect(await warnings(cupel)).toEqual([]);

  await cupel.rows(`UPDATE cupel.publication_log SET published_at = published_at - interval '27 hours'`);
  await cupel.succeeds({ full_refresh: true });
  await Promise.all([1, 2, 3].map(() => watchTables(cupel.service.database, new Date())));
  expect((await cupel.client.GET('/v1/audit/anomalies')).data.items).toMatchObject([
    { table_name: 'silver.a', rule: 'stale', monitor: true, run_id: null },
  ]);
  expect(await receiver.events(1)).toMatchObject([{ type: 'table.stale', data: { table: 'silver.a' } }]);

  cupel.write({ 'a.csv': 'n\n2\n' });
  await cupel.succeeds();
  await watchTables(cupel.service.database, new Date());
  expect([await warnings(cupel), await raised(cupel)]).toEqual([[], ['table.stale']]);
});

it('reports a schedule that has stopped firing, but none that is paused, over or yet to start', async () => {
  const schedules = `schedules:
    daily: { cron: "@daily" }
    paused: { cron: "@daily" }
    over: { cron: "@daily", start: 2020-01-01, end: 2020-01-02 }
    coming: { cron: "@daily", start: 2100-01-01 }\n`;
  const cupel = await shop({ 'a.csv': 'n\n1\n' }, schedules + hook(await startReceiver()));
  await cupel.client.POST('/v1/schedules/{name}/pause', { params: { path: { name: 'paused' } } });
  const watch = async () => {
    await watchSchedules(cupel.service.database, new Date());
    return warnings(cupel, 'table_name, rule');
  };
  expect(await watch()).toEqual([]);
  await cupel.rows(`UPDATE cupel.definitions SET updated_at = now() - interval '3 days'`);
  await watch();
  expect(await watch()).toEqual([['schedule.daily', 'stopped']]);

  await advanceSchedules(cupel.service, new Date());
  await eventually(async () => (await watch()).length === 0);
  expect(await raised(cupel)).toEqual(['schedule.stopped']);
});
