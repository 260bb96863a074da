import { readFileSync } from 'node:fs';
import path from 'node:path';
import { REFERENCE } from '../support/reference.ts';
import { Base, DAY } from './stand-in/base.ts';

export const IMPOSSIBLE_FAT = 9_472_482.51;

/** Which table a link field points at, by their names. The first pattern that fits the field decides. */
const TARGETS = [/- 2$/, /Contract/, /Customer|Khách/, /Commodit/, /Shipment/, /Inventory/, /Finished/, /Price/];
const RESULTS = { formula: 'number', rollup: 'number', multipleLookupValues: 'singleLineText' };

/** A base with the tables, fields and record counts of a real rice trader's, and made-up cells. */
export function riceBase(seed = 1) {
  const outline = JSON.parse(readFileSync(path.join(REFERENCE, 'airtable/rice-base.json'), 'utf8'));
  const base = new Base(seed);
  const whole = (limit: number) => Math.floor(base.random() * limit);
  const words = () => ['Cám gạo', 'Lúa mì', '007', 'N/A', ' "Tấm", \\ loại\n2 '][whole(5)] + whole(1000);
  const makers = {
    number: () => whole(10_000) / 100,
    currency: () => whole(1e12) / 100,
    rollup: () => base.random() * 1e6,
    formula: () => whole(400),
    count: () => whole(50),
    date: () => new Date(Date.UTC(2024, 0) + whole(700) * DAY).toISOString().slice(0, 10),
    multipleLookupValues: () => [words(), words()],
    multipleAttachments: () => [{ id: base.newId('att'), filename: 'rice.png', size: whole(1e6), type: 'image/png' }],
    aiText: () => ({ state: 'generated', value: words(), isStale: false }),
    multipleRecordLinks: () => undefined,
  };

  for (const { table: name, records, fields } of outline) {
    const specs = fields.map(({ name: label, type }) => [
      label,
      { type, ...(type in RESULTS && { options: { isValid: true, result: { type: RESULTS[type] } } }) },
    ]);
    const table = base.addTable(name, Object.fromEntries(specs));
    for (let made = 0; made < records; made++) {
      const filled = table.fields.filter(() => base.random() < 0.7);
      base.create(table, Object.fromEntries(filled.map(({ id, type }) => [id, (makers[type] ?? words)()])));
    }
  }

  const targetOf = (field) => {
    const pattern = field.type === 'multipleRecordLinks' && TARGETS.find((one) => one.test(field.name));
    return pattern ? base.tables.find((table) => pattern.test(table.name)) : undefined;
  };
  for (const table of base.tables) {
    for (const field of table.fields) {
      const other = targetOf(field);
      // Each record of the larger table links to one of the smaller.
      if (!other || other.records.size > table.records.size) continue;
      base.link(table, field.id, other, other.fields.find((inverse) => targetOf(inverse) === table)!.id);
      const ids = [...other.records.keys()];
      for (const id of table.records.keys())
        if (base.random() < 0.7) base.update(table, id, { [field.id]: [ids[whole(ids.length)]] });
    }
  }

  const movements = base.tables.find(({ name }) => name === 'Inventory Movements')!;
  base.update(movements, [...movements.records.keys()][4000], { 'Fat (%)': IMPOSSIBLE_FAT });
  base.advance(DAY);
  return base;
}
