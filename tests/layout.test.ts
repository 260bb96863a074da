import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { ROOT } from './support/process.ts';

const SOURCE = path.join(ROOT, 'src');

it('imports only down the list of folders in docs/architecture.md', () => {
  const layers = [...readFileSync(path.join(ROOT, 'docs/architecture.md'), 'utf8').matchAll(/^\| `(\w+)\/`/gm)].map(
    ([, name]) => name,
  );
  expect(readdirSync(SOURCE).toSorted()).toEqual(layers.toSorted());

  const layerOf = (file) => layers.indexOf(file.split(path.sep)[0]);
  const upward = readdirSync(SOURCE, { recursive: true, encoding: 'utf8' })
    .filter((file) => /\.tsx?$/.test(file))
    .flatMap((file) =>
      [...readFileSync(path.join(SOURCE, file), 'utf8').matchAll(/(?:from |import[ (])'(\.[^']+)'/g)]
        .map(([, target]) => path.join(path.dirname(file), target))
        .filter((target) => layerOf(target) < layerOf(file))
        .map((target) => `${file} imports ${target}`),
    );
  expect(upward).toEqual([]);
});
