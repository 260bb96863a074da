import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { ROOT } from './support/process.ts';

const SOURCE = path.join(ROOT, 'src');
const folders = [...readFileSync(path.join(ROOT, 'docs/architecture.md'), 'utf8').matchAll(/^\| `(\w+)\/`/gm)].map(
  ([, name]) => name,
);
/** The clients of sources that are databases, and the stream that sends the COPY which its caller wrote. */
const OTHER_SENDERS = ['sources/postgres/client.ts', 'sources/mysql/client.ts', 'platform/copy-out.ts'].map(
  path.normalize,
);
const folderOf = (file) => file.split(path.sep)[0];
const texts = new Map(
  readdirSync(SOURCE, { recursive: true, encoding: 'utf8' })
    .filter((file) => /\.tsx?$/.test(file) && !file.includes('generated'))
    .map((file) => [file, readFileSync(path.join(SOURCE, file), 'utf8')]),
);
/** Imports of types count too. */
const imports = new Map(
  [...texts].map(([file, text]) => [
    file,
    [...text.matchAll(/(?:from |import[ (])'([^']+)'/g)].map(([, name]) =>
      name.startsWith('.') ? path.join(path.dirname(file), name) : name,
    ),
  ]),
);

function reachedFrom(file) {
  const reached = new Set(imports.get(file));
  for (const next of reached) for (const name of imports.get(next) ?? []) reached.add(name);
  return reached;
}

it('imports only down the list of folders in docs/architecture.md', () => {
  expect(readdirSync(SOURCE).toSorted()).toEqual(folders.toSorted());
  const upward = [...imports].flatMap(([file, names]) =>
    names
      .filter((name) => texts.has(name) && folders.indexOf(folderOf(name)) < folders.indexOf(folderOf(file)))
      .map((name) => `${file} imports ${name}`),
  );
  expect(upward).toEqual([]);
});

it.each(['sources', 'formats', 'plan'])('keeps %s/ from the warehouse, the catalog and any connection', (folder) => {
  const barred = /^(ingest|build|publish|catalog|postgres)\/|^(@prisma|pg-)/;
  const own = [...texts.keys()].filter((file) => folderOf(file) === folder);
  expect(own.length).toBeGreaterThan(0);
  const importers = (file) => [file, ...reachedFrom(file)];
  const reachesBarred = (file) => importers(file).some((one) => imports.get(one)?.some((name) => barred.test(name)));
  expect(own.filter(reachesBarred)).toEqual([]);
});

it('has no cycle of imports', () => {
  expect([...texts.keys()].filter((file) => reachedFrom(file).has(file))).toEqual([]);
});

it('sends SQL only through postgres/, which takes it only from the sql template', () => {
  const senders = [...texts].filter(([, text]) => /\.query[(<]|\$(query|execute)Raw/.test(text)).map(([file]) => file);
  expect(new Set(senders.filter((file) => !OTHER_SENDERS.includes(file)).map(folderOf))).toEqual(new Set(['postgres']));
});
