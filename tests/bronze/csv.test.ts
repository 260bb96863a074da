import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { shop, stepOf } from '../support/cupel.ts';
import { csv } from '../support/sandbox.ts';

const QUARANTINE = 'SELECT file, line, raw, reason FROM audit.quarantine ORDER BY line';

describe('reading CSV', () => {
  it('keeps cells as text, with their load and line', async () => {
    const cupel = await shop({ 'a.csv': 'id,note\n01,"two\nlines"\n\n02,"say ""hi"", \\N"\n03,\n' });
    await cupel.succeeds();
    expect(await cupel.rows('SELECT _load_id, _line, id, note FROM bronze.shop_a')).toEqual([
      [1, 2, '01', 'two\nlines'],
      [1, 5, '02', 'say "hi", \\N'],
      [1, 6, '03', null],
    ]);
  });

  it('gives the same table however the file was saved', async () => {
    const text = 'id,city\n1,São Paulo\n2,\n';
    const files = {
      'plain.csv': text,
      'packed.csv.gz': gzipSync(text),
      'windows.csv': `\uFEFF${text.replaceAll('\n', '\r\n').trimEnd()}`,
      'mac.csv': text.replaceAll('\n', '\r'),
      'semicolons.csv': text.replaceAll(',', ';'),
      'tabs.tsv': text.replaceAll(',', '\t'),
      'quoted.csv': '"id","city"\n"1","São Paulo"\n"2",""\n',
      'utf16.csv': Buffer.from(`\uFEFF${text}`, 'utf16le'),
    };
    const cupel = await shop(files);
    await cupel.succeeds();
    for (const file of Object.keys(files)) {
      expect(await cupel.rows(`SELECT id, city FROM silver.shop_${file.split('.')[0]} ORDER BY 1`), file).toEqual([
        [1, 'São Paulo'],
        [2, null],
      ]);
    }
  });

  it('quarantines short, long and NUL rows, and loads the rest', async () => {
    const cupel = await shop({ 'a.csv': 'a,b,c\n1,2,3\n4,5\n6,7,8,9\nx,\0,z\n10,11,12\n' });
    const run = await cupel.succeeds();
    expect(stepOf(run, 'bronze.shop_a').rows).toEqual({ read: 5, out: 2, quarantined: 3 });
    expect(await cupel.rows(QUARANTINE)).toEqual([
      ['a.csv', 3, '4,5', 'It has 2 fields, but the header has 3.'],
      ['a.csv', 4, '6,7,8,9', 'It has 4 fields, but the header has 3.'],
      ['a.csv', 5, 'x,␀,z', expect.stringContaining('NUL')],
    ]);
    expect(await cupel.rows('SELECT a FROM silver.shop_a ORDER BY 1')).toEqual([[1], [10]]);
  });

  it.each([
    ['is never closed', (index) => `${index},fine`],
    ['meets other quoted cells', (index) => `${index},"fine, too"`],
  ])('loses only the line of a stray quote that %s', async (_case, row) => {
    const cupel = await shop({ 'a.csv': csv('id,note\n0,"oops', 1000, row) });
    await cupel.succeeds();
    expect(await cupel.rows(QUARANTINE)).toEqual([['a.csv', 2, '0,"oops', expect.stringContaining('quote')]]);
    expect(await cupel.rows('SELECT count(*)::int, max(_line) FROM silver.shop_a')).toEqual([[1000, 1002]]);
  });

  it('quarantines a short record of several lines as one', async () => {
    const cupel = await shop({ 'a.csv': 'a,b,c\n1,"x\ny"\n2,z,w\n' });
    await cupel.succeeds();
    expect(await cupel.rows('SELECT line, raw FROM audit.quarantine')).toEqual([[2, '1,"x\ny"']]);
  });

  it('names the file and the setting when bytes do not decode, and then reads them', async () => {
    const cupel = await shop({ 'a.csv': Buffer.from('city\nS\xe3o \x80\n', 'latin1') });
    expect((await cupel.fails()).error.message).toMatch(/a\.csv.*not valid utf-8.*`encoding`/);
    expect(await cupel.value('SELECT count(*)::int FROM audit.loads')).toBe(0);
    await cupel.apply('sources: { shop: { kind: files, path: ., encoding: windows-1252 } }');
    await cupel.succeeds();
    expect(await cupel.value('SELECT city FROM silver.shop_a')).toBe('São €');
  });

  it('loads any table back unchanged, across chunk boundaries', async () => {
    const cell = fc.string({
      unit: fc.constantFrom('a', 'é', '😀', ',', '"', '\n', '\r', ' ', '\\', '\t', ';'),
      maxLength: 300,
      size: 'max',
    });
    const rows = fc.sample(fc.tuple(cell, cell), { seed: 7, numRuns: 3000 });
    const quote = (text) => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
    const cupel = await shop({
      'a.csv': `n,a,b\r\n${rows.map((row, index) => [index, ...row.map(quote)].join(',')).join('\r\n')}`,
    });
    await cupel.succeeds();
    expect(await cupel.rows(`SELECT coalesce(a, ''), coalesce(b, '') FROM bronze.shop_a ORDER BY _line`)).toEqual(rows);
  });

  it('keeps every reject of a file that has more than fit in memory', async () => {
    const cupel = await shop({ 'a.csv': csv('a,b', 60_000, (index) => (index % 2 ? `${index},x` : `${index}`)) });
    expect((await cupel.blocks()).error.message).toMatch(/30,000 of 60,000 new rows.*a\.csv, line 3: It has 1 field/);
    expect(
      await cupel.rows('SELECT (SELECT count(*)::int FROM audit.quarantine), count(*)::int FROM bronze.shop_a'),
    ).toEqual([[30_000, 30_000]]);
  });
});
