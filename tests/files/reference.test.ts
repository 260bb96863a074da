import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { read, sharedSources } from '../support/files.ts';
import { hasReference, REFERENCE } from '../support/reference.ts';

const bytes = (file: string) => readFileSync(path.join(REFERENCE, 'csv', file));
const json = (file: string) => JSON.parse(bytes(file).toString());
const list = (folder: string) =>
  readdirSync(path.join(REFERENCE, 'csv', folder)).filter((file) => file.endsWith('.csv'));
const open = (file: string, settings = {}) => read(file, bytes(file), settings);
const records = ({ labels, rows }) =>
  rows.map((cells) => Object.fromEntries(labels.map((label, index) => [label, cells[index] ?? ''])));

describe.skipIf(!hasReference)('public test files', () => {
  const source = sharedSources();

  it('of csv-spectrum and the W3C give their published answers', async () => {
    for (const file of list('csv-spectrum/csvs')) {
      // Git may have turned the line ends of these files into LF.
      const text = bytes(`csv-spectrum/csvs/${file}`).toString();
      const found = await read(file, file.includes('crlf') ? text.replace(/\r?\n/g, '\r\n') : text);
      expect(records(found), file).toEqual(json(`csv-spectrum/json/${file.replace('.csv', '.json')}`));
    }
    for (const file of list('w3c-csvw-tests')) {
      const rows = records(await open(`w3c-csvw-tests/${file}`)).map((row) =>
        Object.fromEntries(Object.entries(row).filter(([, cell]) => cell)),
      );
      const { tables } = json(`w3c-csvw-tests/${file.replace('.csv', '.json')}`);
      expect(rows, file).toEqual(tables[0].row.map(({ describes }) => describes[0]));
    }
  });

  it('of csvkit give the records that other readers find', async () => {
    await expect(open('csvkit-encodings/test_latin1.csv')).rejects.toThrow(/test_latin1\.csv.*`encoding`/);
    // Those with titles, notes or empty rows are in the next test.
    for (const [file, expected] of Object.entries<any>(json('expected.json')).filter(
      ([name]) => !name.includes('EDU'),
    )) {
      const { labels, rows, rejects } = await open(
        file,
        expected.decoded_as === 'cp1252' ? { encoding: 'windows-1252' } : {},
      );
      expect([labels, rows.at(-1), rows.length + 1, rejects], file).toEqual([
        expected.first_record.map((label) => label.trim()),
        expected.last_record,
        expected.records_including_header,
        [],
      ]);
    }
  });

  it('with titles, notes, thousands and American dates become typed tables', async () => {
    const files = await source({
      'a.csv': bytes('csvkit-realdata/FY09_EDU_Recipients_by_State.csv'),
      'b.csv': bytes('csvkit-realdata/Datagov_FY10_EDU_recp_by_State.csv'),
      'c.csv': bytes('csvkit-realdata/ks_1033_data.csv'),
    });
    expect(JSON.stringify((await files.succeeds()).steps)).toMatch(/total of a\.csv stays text.*`decimal`/);
    await files.define({ decimal: '.' });
    await files.succeeds();
    const [a, b] = [await files.table('a'), await files.table('b')];
    expect([a.length, a[0]]).toEqual([52, ['ALABAMA', 'AL', '01', 6718, 1728, 2703, 1269, 8, 12_426]]);
    expect([b.length, b[0], b.at(-1)![0]]).toEqual([
      53,
      ['ALABAMA', 'AL', 7738, 5779, 2075, 3102, 883, 5, 19_582],
      'PHILIPPINES',
    ]);
    expect(await files.rows('SELECT ship_date FROM silver.@_c WHERE _line = 2')).toEqual([['2006-05-19 00:00:00']]);
  });

  it('in other formats give the table of their CSV twins', async () => {
    const twins = [
      ['dummy.tsv', 'dummy.csv'],
      ['dummy.csv.gz', 'dummy.csv'],
      ['dummy.xlsx', 'dummy.csv'],
      ['test.xlsx', 'testxlsx_converted.csv'],
      ...['testjson', 'testjson_multiline', 'testjson_nested'].map((name) => [`${name}.json`, `${name}_converted.csv`]),
    ];
    const named = twins.flatMap((pair, index) =>
      pair.map((file, side) => [`t${index}_${side}${file.slice(file.indexOf('.'))}`, bytes(`csvkit-formats/${file}`)]),
    );
    const files = await source(Object.fromEntries(named));
    await files.succeeds();
    for (const [index, [file]] of twins.entries())
      expect(await files.table(`t${index}_0`), file).toEqual(await files.table(`t${index}_1`));
  });
});
