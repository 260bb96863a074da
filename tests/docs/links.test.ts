import { existsSync } from 'node:fs';
import path from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, it } from 'vitest';
import { ROOT } from '../support/process.ts';
import { PAGES, tokensOf } from './pages.ts';

const anchorsOf = (page: string) =>
  tokensOf(page, 'heading').map(({ text }) =>
    text
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

const linksOf = (page: string) =>
  [...tokensOf(page, 'link'), ...tokensOf(page, 'image')]
    .filter(({ href }) => !/^https?:/.test(href))
    .map(({ href }) => {
      const [target, anchor] = href.split('#');
      return { page, file: target ? path.join(path.dirname(page), target) : page, anchor };
    });

it('links only to files and headings that exist', () => {
  const broken = [...PAGES, ...globSync('examples/*/README.md', { cwd: ROOT })]
    .flatMap(linksOf)
    .filter(({ file, anchor }) => !existsSync(path.join(ROOT, file)) || (anchor && !anchorsOf(file).includes(anchor)));
  expect(broken).toEqual([]);
});

it('lists every page in the README', () => {
  const listed = linksOf('README.md').map(({ file }) => file);
  expect(PAGES.filter((page) => !listed.includes(page))).toEqual(['README.md']);
});
