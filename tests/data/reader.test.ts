import { expect, inject, it } from 'vitest';
import { dropReader, makeReader } from '../../src/serving/readers.ts';
import { shop } from '../support/cupel.ts';
import { cupel as cli } from '../support/process.ts';
import { asSuperuser, sandbox, uniqueName } from '../support/sandbox.ts';

it('makes a login that reads what is published, now and later, and nothing else', async () => {
  const cupel = await shop({ 'a.csv': 'n\n1\n' }, 'tables: { a: { from: shop.a } }');
  await cupel.succeeds();
  const server = { url: cupel.url, superuserUrl: inject('postgres').superuserUrl, release: async () => undefined };
  const name = uniqueName('metabase');
  const url = await makeReader(server, name, 'test');
  const read = await cupel.session(url);
  expect(await read('SELECT n FROM a')).toEqual([[1]]);

  const models = (sql) => `models: { t: { sql: ${sql} }, v: { sql: ${sql}, materialize: view } }`;
  for (const column of ['n', 'n::text']) {
    await cupel.apply(models(`SELECT ${column} FROM silver.a`), 'later');
    await cupel.succeeds();
    expect(String(await read('SELECT t.n, v.n FROM gold.t, gold.v'))).toBe('1,1');
  }

  await read('SET default_transaction_read_only = off');
  for (const sql of [
    'DELETE FROM silver.a',
    'CREATE TABLE gold.mine ()',
    'TABLE cupel.keys',
    'TABLE cupel.secrets',
    'TABLE cupel_jobs.job',
    'TABLE audit.quarantine',
    'TABLE bronze.shop_a',
  ]) {
    await expect(read(sql), sql).rejects.toThrow(/permission denied/);
  }

  const renewed = await makeReader(server, name, 'test');
  await expect(cupel.session(url)).rejects.toThrow(/password authentication failed/);
  expect(await (await cupel.session(renewed))('SELECT n FROM silver.a')).toEqual([[1]]);
  await expect(makeReader(server, 'cupel', 'test')).rejects.toThrow(/not a reader/);
  await expect(makeReader(server, 'a"b', 'test')).rejects.toThrow(/lower-case letters/);
  await dropReader(server, name, 'test');
  await expect(cupel.session(renewed)).rejects.toThrow(/password authentication failed/);
});

it('prints SQL that works, if its own role may not make logins', async () => {
  const box = await sandbox();
  const { code, stderr } = await cli(['reader', uniqueName('bi')], { DATABASE_URL: box.url });
  expect(code).toBe(2);
  const [, script, ending] = stderr.split('\n\n');
  await asSuperuser(script, box.name);
  await box.rows('CREATE VIEW gold.later AS SELECT 1');
  expect(await (await box.session(/postgres:\S+/.exec(ending)[0]))('TABLE later')).toEqual([[1]]);
});

it('prints the login', async () => {
  const box = await sandbox();
  const env = { DATABASE_URL: inject('postgres').superuserUrl.replace(/postgres$/, box.name) };
  const name = uniqueName('bi');
  const { stdout } = await cli(['reader', name], env);
  expect(await (await box.session(/postgres:\S+/.exec(stdout)[0]))('SELECT current_user')).toEqual([[name]]);
});
