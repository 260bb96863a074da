import { readFileSync } from 'node:fs';
import path from 'node:path';
import { Decimal128, Long } from 'mongodb';
import { expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { strictClient } from './support/cupel.ts';
import { hasMongod, startMongod } from './support/mongod.ts';
import { startOpenMeteo, weatherOf } from './support/open-meteo.ts';
import { ROOT, serve } from './support/process.ts';
import { afterTest, csv, eventually, sandbox } from './support/sandbox.ts';
import { expectDelivered } from './support/snowflake/compare.ts';
import { startSnowflake } from './support/snowflake/stand-in.ts';
import { hasSshd, startSshd } from './support/sshd.ts';

const WEEKS = 10;
const dayAt = (days) => new Date(Date.UTC(2025, 9, 26 + days)).toISOString().slice(0, 10);
const RANGE = { start: dayAt(0), end: dayAt(7 * WEEKS + 1) };
const TABLES = { WEATHER: 'silver.weather', STOCK_DATA: 'silver.stock_prices', SALES: 'silver.sales' };

it.skipIf(!hasMongod || !hasSshd)(
  'ten weeks of examples/weekly end in Snowflake cell for cell: caught up, run again, and backfilled in reverse through a kill',
  { timeout: 400_000 },
  async () => {
    const [box, meteo, mongod, sshd, snowflake] = await Promise.all([
      sandbox(),
      startOpenMeteo(afterTest),
      startMongod(afterTest),
      startSshd(afterTest),
      startSnowflake(afterTest),
    ]);
    const prices = mongod.database.collection('prices');
    await prices.insertMany(
      Array.from({ length: 7 * WEEKS }, (_day, day) =>
        ['AAA', 'BBB'].map((symbol) => ({
          symbol,
          date: new Date(`${dayAt(day)}T19:00Z`),
          close: Decimal128.fromString(`${100 + day}.10`),
          volume: Long.fromString('9007199254740993'),
        })),
      ).flat(),
    );
    for (let week = 1; week <= WEEKS; week++) {
      // Sale 0 is in every folder, so only the latest week's amount may stand.
      sshd.write({
        [`${dayAt(7 * week - 1)}/north.csv`]: `${csv('sale_id,amount', 3, (n) => `${10 * week + n},1.50`)}0,${week}\n`,
        [`${dayAt(7 * week - 1)}/south.csv`]: csv('amount,sale_id', 3, (n) => `2.25,${10 * week + 5 + n}`),
      });
    }

    const project = parse(readFileSync(path.join(ROOT, 'examples/weekly/cupel.yaml'), 'utf8'));
    const { host, port, user } = sshd.settings;
    Object.assign(project.sources.weather, { url: meteo.url, rate_limit: '1000/s' });
    project.sources.drop.path = sshd.folder;
    for (const source of ['stocks', 'drop']) Object.assign(project.sources[source].ssh, { host, port, user });
    Object.assign(project.destinations.analytics, snowflake.settings);
    project.schedules.weekly.end = RANGE.end;
    box.write({ 'cupel.yaml': stringify(project) });
    const start = async () => {
      const server = await serve([box.folder], {
        DATABASE_URL: box.url,
        CUPEL_SECRET_MONGO_URL: mongod.url,
        CUPEL_SECRET_SSH_KEY: sshd.settings.private_key,
        CUPEL_SECRET_BASTION_HOST_KEY: sshd.settings.host_key,
        CUPEL_SECRET_SFTP_HOST_KEY: sshd.settings.host_key,
        CUPEL_SECRET_SNOWFLAKE_KEY: snowflake.credentials.private_key,
      });
      afterTest(() => server.stop('SIGKILL'));
      return { ...server, client: strictClient(server.address) };
    };
    const merges = () => snowflake.statements.filter((statement) => statement.startsWith('MERGE')).length;
    const expectSettledAfter = async (runs) => {
      await eventually(
        async () => (await box.value('SELECT count(finished_at)::int FROM cupel.runs')) === runs,
        180_000,
      );
      expect(await box.rows(`SELECT error FROM cupel.runs WHERE status <> 'succeeded'`)).toEqual([]);
      for (const [table, node] of Object.entries(TABLES)) await expectDelivered(box, node, snowflake.table(table));
      // The first week looks one further back.
      expect(Object.keys(TABLES).map((table) => snowflake.table(table).rows.length)).toEqual([
        10 * 7 * (WEEKS + 1),
        2 * 7 * WEEKS,
        6 * WEEKS + 1,
      ]);
      expect(await box.value('SELECT amount FROM silver.sales WHERE sale_id = 0')).toBe(String(WEEKS));
    };

    let server = await start();
    await expectSettledAfter(WEEKS);
    expect(merges()).toBeLessThanOrEqual(3);

    const statements = snowflake.statements.length;
    await server.client.POST('/v1/backfills', { body: { schedule: 'weekly', ...RANGE } });
    await expectSettledAfter(2 * WEEKS);
    expect(snowflake.statements).toHaveLength(statements);

    meteo.state.revised.add(dayAt(10));
    await prices.updateMany({ symbol: 'AAA' }, { $set: { close: Decimal128.fromString('0.004') } });
    sshd.write({ [`${dayAt(6)}/north.csv`]: `${csv('sale_id,amount', 3, (n) => `${10 + n},9.99`)}0,-1\n` });
    const merge = snowflake.hold(/^MERGE/);
    await server.client.POST('/v1/backfills', { body: { schedule: 'weekly', ...RANGE, reverse: true } });
    await merge.reached;
    await server.stop('SIGKILL');
    merge.release();
    server = await start();
    await expectSettledAfter(3 * WEEKS);
    expect(
      await box.rows(
        `SELECT (SELECT temperature_2m_max FROM silver.weather WHERE city = 'Denver' AND day = $1),
         (SELECT sum(close) FROM silver.stock_prices WHERE symbol = 'AAA'), (SELECT amount FROM silver.sales WHERE sale_id = 11)`,
        [dayAt(10)],
      ),
    ).toEqual([[weatherOf(39.74, -104.98, dayAt(10), 'temperature_2m_max', 1), '0.280', '9.99']]);

    const manual = await server.client.POST('/v1/runs', { params: { query: { wait: true } } });
    expect(manual.data).toMatchObject({ status: 'succeeded', interval: { end: `${dayAt(7 * WEEKS)}T19:00:00.000Z` } });
    const before = snowflake.statements.length;
    await prices.updateMany({}, { $set: { close: Decimal128.fromString('1') } });
    const dry = await server.client.POST('/v1/runs', { params: { query: { wait: true } }, body: { dry_run: true } });
    expect(dry.data.steps.find(({ node }) => node === 'silver.stock_prices').rows.updated).toBe(14);
    expect(snowflake.statements).toHaveLength(before);

    const bad = await server.client.POST('/v1/runs', { params: { query: { wait: true } } });
    await server.client.POST('/v1/runs/{id}/rollback', {
      params: { path: { id: bad.data.id }, query: { wait: true } },
    });
    await expectSettledAfter(3 * WEEKS + 4);
    expect(await box.value('SELECT count(*)::int FROM silver.stock_prices WHERE close = 1')).toBe(0);
  },
);
