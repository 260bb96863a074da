import { readFileSync } from 'node:fs';
import path from 'node:path';
import { Ajv } from 'ajv';
import { marked, type Token } from 'marked';
import { globSync } from 'tinyglobby';
import { ROOT } from '../support/process.ts';

export const PAGES = globSync(['README.md', 'docs/**/*.md'], { cwd: ROOT }).toSorted();

export const read = (file: string) => readFileSync(path.join(ROOT, file), 'utf8');

export function tokensOf(page: string, type: string): any[] {
  const found: Token[] = [];
  void marked.walkTokens(marked.lexer(read(page)), (token) => void (token.type === type && found.push(token)));
  return found;
}

export interface Block {
  page: string;
  language: string;
  /** The words after the language, such as `file=shop/orders.csv`. */
  options: Record<string, string>;
  text: string;
}

export function blocksOf(page: string): Block[] {
  return tokensOf(page, 'code').map(({ lang = '', text }) => {
    const [language, ...words] = lang.split(' ');
    return { page, language, options: Object.fromEntries(words.map((word) => word.split('='))), text };
  });
}

// As an editor reads it: plain JSON Schema, with no keyword or format of Cupel's own.
const ajv = new Ajv({ allowUnionTypes: true });
const fits = ajv.compile(JSON.parse(read('cupel.schema.json')));

export function schemaFaults(project: unknown) {
  return fits(project) ? [] : fits.errors!.map(({ instancePath, message }) => `${instancePath} ${message}`);
}
