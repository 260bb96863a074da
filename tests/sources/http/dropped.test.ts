import { expect, it } from 'vitest';
import { startCupel } from '../../support/cupel.ts';
import { startHttp } from '../../support/http-server.ts';
import { afterTest } from '../../support/sandbox.ts';
import { status } from './support.ts';

it('shows no dropped value that a child was asked with, or that a broken reply holds', async () => {
  const cupel = await startCupel();
  const users = [1, 2].map((id) => ({ id, Email: `hidden${id}@example.com` }));
  const faults = new Map<string, number>();
  const { address } = await startHttp(afterTest, ({ url: { pathname } }, response) => {
    const fault = [...faults].find(([part]) => pathname.includes(part))?.[1];
    if (fault === 200) response.write(JSON.stringify(users));
    if (fault) return fault === 200 ? {} : status(response, fault, { message: `Not for ${pathname}` });
    return pathname === '/users' ? users : [{ id: pathname.includes('2') ? 2 : 1 }];
  });
  await cupel.apply(`
sources:
  crm:
    { kind: http, url: "${address}", retries: 0, streams: { users: { path: /users },
      mails: { parent: users, path: "/mails/{{parent.Email}}" }, notes: { parent: users, path: "/notes/{{parent.id}}" } } }
tables: { users: { from: crm.users, columns: { address: { from: Email, drop: true } } } }`);
  const test = async () =>
    JSON.stringify(await cupel.client.POST('/v1/sources/{name}/test', { params: { path: { name: 'crm' } } }));

  faults.set('hidden', 403);
  for (const said of [await test(), JSON.stringify(await cupel.fails())]) {
    expect.soft(said).toMatch(/In the stream mails: .*403/);
    expect.soft(said).not.toContain('hidden');
  }
  faults.clear();
  faults.set('/notes/2', 403);
  expect.soft((await cupel.fails()).error.message).toContain('The parent was {"parent.id":"2"}');
  faults.set('/users', 200);
  expect.soft(await test()).toContain('not with sound JSON');
  expect.soft(await test()).not.toContain('hidden');

  faults.clear();
  faults.set('hidden2', 404);
  await cupel.succeeds();
  const { data } = await cupel.client.GET('/v1/audit/quarantine');
  expect.soft(JSON.stringify(data)).toContain('not_data');
  expect.soft(JSON.stringify([data, await cupel.rows('TABLE silver.crm_mails')])).not.toContain('hidden');
});
