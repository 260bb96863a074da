import { readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { startCupel, stepOf } from '../support/cupel.ts';
import { ROOT } from '../support/process.ts';
import { hasReference } from '../support/reference.ts';
import { IMPOSSIBLE_FAT, riceBase } from './rice.ts';
import { Base, isEmpty } from './stand-in/base.ts';
import { TOKEN } from './stand-in/server.ts';
import { contentsOf, expectNoRefusal, QUICK, quickAirtable } from './support.ts';

/** Runs examples/airtable against a stand-in for `base`. */
async function runExample(base: Base) {
  const server = await quickAirtable(base);
  const cupel = await startCupel({ env: { CUPEL_SECRET_AIRTABLE: TOKEN } });
  const { project, ...definitions } = parse(readFileSync(path.join(ROOT, 'examples/airtable/cupel.yaml'), 'utf8'));
  Object.assign(definitions.sources.rice, { base: base.id, endpoint: server.endpoint, rate_limit: QUICK });
  await cupel.apply(JSON.stringify(definitions), project);
  return { cupel, server, run: await cupel.succeeds() };
}

it('flags an impossible percentage in the example, and leaves it out of the average', async () => {
  const base = new Base();
  const customers = base.addTable('Customers', { 'Customer Name': 'singleLineText' });
  const movements = base.addTable('Inventory Movements', { 'Fat (%)': 'number', 'Moisture (%)': 'number' });
  base.link(movements, 'Customer', customers, 'Movements');
  const Customer = [base.create(customers, { 'Customer Name': 'Mill' })];
  for (const fat of [10, 13, IMPOSSIBLE_FAT]) base.create(movements, { 'Fat (%)': fat, 'Moisture (%)': 12, Customer });
  const { cupel } = await runExample(base);
  expect(await cupel.rows('SELECT customer_name, movements, fat_pct FROM gold.quality_by_customer')).toEqual([
    ['Mill', '3', '11.50'],
  ]);
});

it.skipIf(!hasReference)('syncs the rice trader’s base cell for cell', async () => {
  const base = riceBase();
  const { cupel, server, run } = await runExample(base);
  expect(stepOf(run, 'source.rice').rows).toEqual({ read: 13_818, api_calls: server.calls.length });
  expect(server.calls.length).toBeLessThanOrEqual(160);
  expectNoRefusal(server);
  expect(await cupel.rows(`SELECT fat_pct, _flags FROM silver.movements WHERE _flags <> '{}'`)).toEqual([
    ['9472482.51', ['fat_pct_range']],
  ]);
  expect(await cupel.rows('SELECT rule, value FROM audit.anomalies')).toEqual([['fat_pct_range', '9472482.51']]);

  const contents = await contentsOf(cupel, 'rice');
  const wrong: unknown[] = [];
  let junctions = 0;
  for (const { id, fields, records } of base.tables) {
    const ids = [...records.keys()].toSorted();
    expect(contents[id].map((row) => row._record_id)).toEqual(ids);
    for (const field of fields) {
      const cells = ids.map((record) => records.get(record)!.cells[field.id]);
      for (const [index, cell] of cells.entries()) {
        const [expected, stored] = [isEmpty(cell) ? null : (cell.value ?? cell), contents[id][index][field.id]];
        if (stored !== expected && textOf(stored) !== textOf(expected)) wrong.push([field.name, expected, stored]);
      }
      if (!contents[field.id]) continue;
      junctions++;
      expect(contents[field.id].map((row) => `${row._record_id} ${row.position} ${row.linked_record_id}`)).toEqual(
        cells.flatMap((cell = [], index) => cell.map((linked, at) => `${ids[index]} ${at + 1} ${linked}`)),
      );
    }
  }
  expect([base.tables.flatMap(({ fields }) => fields).length, junctions, wrong.slice(0, 5)]).toEqual([187, 17, []]);
  expect(stepOf(await cupel.succeeds(), 'source.rice').rows.api_calls).toBe(2);
});

/** jsonb has its own order of keys. */
function textOf(value: unknown) {
  return JSON.stringify(value, (_key, part) => (part?.filename ? Object.entries(part).toSorted() : part));
}
