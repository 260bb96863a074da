import { readFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { globSync } from 'tinyglobby';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { loadProject } from '../../src/projects/load.ts';
import { cupel, ROOT } from '../support/process.ts';
import { sandbox } from '../support/sandbox.ts';
import { blocksOf, PAGES, read, schemaFaults } from './pages.ts';

describe('the JSON Schema of cupel.yaml', () => {
  it.each(globSync('examples/*/cupel.yaml', { cwd: ROOT }))('accepts %s', (file) => {
    expect(schemaFaults(parse(read(file)))).toEqual([]);
  });

  it('accepts every definition in the manual', () => {
    const blocks = PAGES.flatMap(blocksOf).filter(
      ({ language, text }) => language === 'yaml' && !text.startsWith('scrape_configs'),
    );
    expect(blocks.length).toBeGreaterThan(10);
    for (const { page, text } of blocks) expect(schemaFaults(parse(text)), page).toEqual([]);
  });

  it.each([
    ['tabels: {}', ' must NOT have additional properties'],
    ['tables: { Orders: { from: shop.orders } }', '/tables property name must be valid'],
    ['tables: { orders: { key: id } }', "/tables/orders must have required property 'from'"],
    ['sources: { shop: { kind: ftp } }', '/sources/shop must match exactly one schema in oneOf'],
    ['sources: { shop: { kind: files, path: ., mode: upsert } }', '/sources/shop/mode must be equal to one of'],
    ['models: { sales: { materialize: index } }', '/models/sales/materialize must be equal to one of'],
    ['destinations: { oncall: { kind: webhook } }', "/destinations/oncall must have required property 'url'"],
  ])('refuses %s, as Cupel does', async (yaml, fault) => {
    expect(schemaFaults(parse(yaml))).toContainEqual(expect.stringContaining(fault));
    const { folder, write } = await sandbox();
    write({ 'cupel.yaml': yaml, 'models/sales.sql': 'SELECT 1 AS one' });
    await expect(loadProject(folder)).rejects.toMatchObject({ code: 'invalid_definition' });
  });

  it('accepts a model whose SQL is in a file, with or without settings', () => {
    expect(schemaFaults(parse('models:\n  sales: { key: id }\n  totals:\n'))).toEqual([]);
  });

  it('is named by what cupel init writes, and accepts it', async () => {
    const { folder, write } = await sandbox();
    write({ 'orders.csv': 'id,day\n1,2026-01-05\n' });
    await cupel(['init', folder]);
    const yaml = readFileSync(path.join(folder, 'cupel.yaml'), 'utf8');
    const [, named] = /^# yaml-language-server: \$schema=(\S+)\n/.exec(yaml)!;
    const schema = named.startsWith('file:') ? fileURLToPath(named) : path.resolve(folder, named);
    expect(schema).toBe(path.join(ROOT, 'cupel.schema.json'));
    expect(schemaFaults(parse(yaml))).toEqual([]);
  });
});
