import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { withSnowflake } from '../../src/destinations/snowflake/connection.ts';
import { ROOT } from '../support/process.ts';
import { afterTest } from '../support/sandbox.ts';
import { startSnowflake } from '../support/snowflake/stand-in.ts';

it('fails at our deadline when Snowflake always answers 503, and the requests stop', async () => {
  const snowflake = await startSnowflake(afterTest);
  let refused = 0;
  const spec = { ...snowflake.settings, token: snowflake.credentials.token, deliver: {}, timeout_seconds: 2 };
  const work = withSnowflake(spec, (execute) => {
    snowflake.outage = () => (refused++, 503);
    return execute('SELECT 1');
  });
  await expect(work).rejects.toMatchObject({
    code: 'destination_unavailable',
    message: expect.stringMatching(/did not answer SELECT within 2 seconds/),
  });
  // What was on its way arrives. Left to itself, the SDK would try again within 6 s.
  await sleep(500);
  const seen = refused;
  await sleep(6000);
  expect([seen > 0, refused]).toEqual([true, seen]);
});

it('says so when nothing listens at the address', async () => {
  let close;
  const snowflake = await startSnowflake((work) => (close = work));
  close();
  const work = withSnowflake({ ...snowflake.settings, token: 'unused', deliver: {} }, async () => undefined);
  await expect(work).rejects.toMatchObject({
    code: 'destination_unavailable',
    message: expect.stringMatching(/^Cannot reach.*ECONNREFUSED/),
  });
});

it('loads the SDK in one module only, which switches its probes off first', () => {
  const importers = ['src', 'tests', 'bench'].flatMap((folder) =>
    readdirSync(path.join(ROOT, folder), { recursive: true, encoding: 'utf8' })
      .map((file) => path.join(folder, file))
      .filter((file) => file.endsWith('.ts'))
      .filter((file) => /^(?!import type).*'snowflake-sd[k]/m.test(readFileSync(path.join(ROOT, file), 'utf8'))),
  );
  expect(importers).toEqual(['src/destinations/snowflake/sdk.ts']);
});
