import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { codecOf } from '../../src/sources/airtable/cells.ts';
import { startCupel } from '../support/cupel.ts';
import { hasReference, REFERENCE } from '../support/reference.ts';
import { afterTest } from '../support/sandbox.ts';
import { Base, DAY } from './stand-in/base.ts';
import { startAirtable, TOKEN } from './stand-in/server.ts';
import { airtable, fill } from './support.ts';

const SAMPLES = path.join(REFERENCE, 'airtable/samples');
const sample = (name: string) => JSON.parse(readFileSync(path.join(SAMPLES, name), 'utf8'));
const WATCH_ALL = { specification: { options: { filters: { dataTypes: ['tableData', 'tableFields'] } } } };

async function standIn(options = { perSecond: 1000 }) {
  const base = new Base();
  const table = base.addTable('T', { Name: 'singleLineText', Count: 'number', Paid: 'checkbox' });
  const server = await startAirtable(base, options);
  afterTest(() => server.close());
  const call = async (route: string, body?: object, token = TOKEN): Promise<any> => {
    const request = {
      headers: { authorization: `Bearer ${token}` },
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
    };
    const response = await fetch(`${server.endpoint}/v0/${route}`, request);
    return response.ok ? response.json() : [response.status, await response.json()];
  };
  return { base, table, server, call, list: `${base.id}/${table.id}`, hooks: `bases/${base.id}/webhooks` };
}

/** Every path in a reply with the type at its end. Ids are reduced to their kind, and cells are not entered. */
function shapeOf(value, at = ''): string[] {
  if (at.endsWith('.fld')) return [at];
  if (typeof value === 'string')
    return [`${at}: ${/^(app|tbl|fld|rec|viw|ach|itr)\w{14}\b/.exec(value)?.[1] ?? 'text'}`];
  if (typeof value !== 'object' || value === null || /(Metadata|specification|options)$/.test(at))
    return [`${at}: ${typeof value}`];
  const step = (key: string) => (Array.isArray(value) ? '[]' : `.${key.replace(/^(tbl|fld|rec)\w{14}$/, '$1')}`);
  return [...new Set(Object.entries(value).flatMap(([key, child]) => shapeOf(child, at + step(key))))].toSorted();
}

describe('the stand-in', () => {
  it('refuses a second call in a second at one a second, and every call during the penalty', async () => {
    const { call, server, list } = await standIn({ perSecond: 1 });
    const replies = await Promise.all(Array.from({ length: 20 }, () => call(list)));
    const firstRefused = server.calls.findIndex(({ status }) => status === 429);
    expect(server.calls[firstRefused].at - server.calls[firstRefused - 1].at).toBeLessThan(1000);
    expect(server.calls.slice(firstRefused).filter(({ status }) => status !== 429)).toEqual([]);
    expect(replies).toContainEqual([429, { errors: [{ error: 'RATE_LIMIT_REACHED', message: expect.any(String) }] }]);
  });

  it('omits empty cells, lets an idle iterator die, and has the documented errors', async () => {
    const { base, table, call, list } = await standIn();
    fill(base, table, 101, () => ({ Name: '', Count: 0, Paid: false }));
    const { records, offset } = await call(list);
    expect([records.length, records[0].fields]).toEqual([100, { Count: 0 }]);
    base.advance(DAY);
    const failures = [
      `${list}?offset=${offset}`,
      `${list}?offset=`,
      `${list}?pageSize=101`,
      `${list}?filterByFormula=OR(`,
      `${base.id}/tblNone`,
    ];
    const replies = await Promise.all([...failures.map((route) => call(route)), call(list, undefined, 'wrong')]);
    expect(replies.map(([status, { error }]) => `${status} ${error.type}`)).toEqual([
      '422 LIST_RECORDS_ITERATOR_NOT_AVAILABLE',
      '422 INVALID_OFFSET_VALUE',
      '422 INVALID_PAGE_SIZE_ARGUMENT',
      '422 INVALID_FILTER_BY_FORMULA',
      '403 INVALID_PERMISSIONS_OR_MODEL_NOT_FOUND',
      '401 AUTHENTICATION_REQUIRED',
    ]);
    expect(await call('nothing')).toEqual([404, { error: 'NOT_FOUND' }]);
  });
});

describe.skipIf(!hasReference)('recorded replies', () => {
  it('have the shapes of the stand-in’s', async () => {
    const { base, table, call, list, hooks } = await standIn();
    fill(base, table, 101);
    base.link(table, 'Others', base.addTable('Other', { Name: 'singleLineText' }), 'Back');
    const hook = await call(hooks, WATCH_ALL);
    base.update(table, base.create(table, { Name: 'a' }), { Name: 'b' });
    const same = async (route: string, file: string) =>
      expect(shapeOf(await call(route))).toEqual(shapeOf(sample(file)));
    await same(`${list}?returnFieldsByFieldId=true`, 'frontierjs.list-projects-p1.json');
    await same(`${hooks}/${hook.id}/payloads`, 'frontierjs.webhook-payloads.json');
    await same(`meta/bases/${base.id}/tables`, 'grouparoo.meta-tables.json');
    await same('meta/bases', 'pyairtable.Bases.json');

    base.addField(table, { name: 'New', type: 'number' });
    base.changeField(table, 'New', { name: 'Newer' });
    base.deleteField(table, 'Newer');
    base.delete(table, base.create(table));
    const { payloads } = await call(`${hooks}/${hook.id}/payloads`);
    const changes = payloads.flatMap((payload) =>
      Object.values(payload.changedTablesById).flatMap((change) => Object.keys(change!)),
    );
    expect(Object.keys(sample('pyairtable.WebhookPayload.TableChanged.json'))).toEqual(expect.arrayContaining(changes));
    expect(shapeOf(sample('pyairtable.Webhook.json'))).toEqual(
      expect.arrayContaining(shapeOf((await call(hooks)).webhooks[0])),
    );
  });

  it('sync, with nothing flagged but their one NaN', async () => {
    const cupel = await startCupel();
    const { base, sync, rows } = await airtable(cupel);
    base.tables = sample('grouparoo.meta-tables.json').tables.map((table) => ({ ...table, records: new Map() }));
    const all = base.tables.find(({ name }) => name === 'All')!;
    for (const { id, createdTime, fields } of sample('grouparoo.list-records.all-types.json').records) {
      const cells = Object.fromEntries(Object.entries(fields).map(([name, cell]) => [base.field(all, name).id, cell]));
      all.records.set(id, { id, cells, createdAt: Date.parse(createdTime), modifiedAt: null });
    }
    await sync();
    expect(
      await rows('SELECT f_number, f_percent, f_checkbox, f_rollup, _flags FROM @all ORDER BY f_auto_number'),
    ).toEqual([
      ['42.1', '0', true, 540.8333333333334, []],
      ['0.5', '1.23', false, null, ['f_rollup_cast']],
      [null, '0.01', true, 28.807773109243698, []],
    ]);
  });

  it('fall back to jsonb only for objects and the unknown', () => {
    const fields = readdirSync(path.join(SAMPLES, 'pyairtable.field_schema')).map((file) =>
      sample(`pyairtable.field_schema/${file}`),
    );
    expect(
      fields
        .filter((field) => codecOf(field).type === 'jsonb')
        .map(({ type }) => type)
        .join(' '),
    ).toBe(
      'barcode button createdBy lastModifiedBy multipleAttachments multipleCollaborators singleCollaborator somethingUnrecognizable',
    );
  });
});
