import { beforeAll, expect, it } from 'vitest';
import { type Cupel, startCupel } from '../support/cupel.ts';
import { afterFile } from '../support/sandbox.ts';

const cleanup = afterFile();
let cupel: Cupel;
beforeAll(async () => {
  cupel = await startCupel({ cleanup, workers: false });
});

const VALID = {
  kind: 'snowflake',
  account: 'myorg-myaccount',
  user: 'LOADER',
  token: '${secret:UNSET}',
  warehouse: 'LOAD_WH',
  database: 'ANALYTICS',
  schema: 'RAW',
  deliver: { NUMBERS: 'gold.numbers' },
};
const apply = (destinations) =>
  cupel.tryApply(JSON.stringify({ models: { numbers: { sql: 'SELECT 1 AS n' } }, destinations }));

it.each([
  [{ kind: 'snowflak' }, /Unknown kind "snowflak". The kinds are snowflake/],
  [{ wharehouse: 'X' }, /Did you mean "warehouse"/],
  [{ token: undefined }, /exactly one of private_key, token and password/],
  [{ password: 'another' }, /exactly one of/],
  [{ passphrase: 'lonely' }, /belongs to a private_key/],
  [{ account: 'https://myorg-myaccount.example' }, /not an address/],
  [{ endpoint: 'http://snowflake.invalid' }, /must be https/],
  [
    { deliver: { NUMBERS: 'gold.number' } },
    /destinations.a.deliver.NUMBERS: Unknown table.*Did you mean "gold.numbers"/,
  ],
  [{ deliver: { 'RAW.X"; --': 'gold.numbers' } }, /without a schema/],
  [{ deliver: { X: 'gold.numbers', x: 'gold.numbers' } }, /deliver.x: destinations.a.deliver.X is the same table/],
])('refuses %j', async (change, message) => {
  expect((await apply({ a: { ...VALID, ...change } })).error.detail).toMatch(message);
});

it('refuses two destinations for one table, however they spell it', async () => {
  expect((await apply({ a: VALID, b: { ...VALID, schema: 'raw' } })).error.detail).toMatch(/is the same table/);
  expect((await apply({ a: VALID, b: { ...VALID, schema: '"raw"' } })).error).toBeUndefined();
});

it('keeps a model that is delivered from being deleted', async () => {
  await apply({ a: VALID });
  const { error } = await cupel.client.DELETE('/v1/models/{name}', { params: { path: { name: 'numbers' } } });
  expect(error).toMatchObject({ code: 'in_use', detail: expect.stringContaining('destinations.a.deliver.NUMBERS') });
});
