// Bundles the web console into dist/console, with the licences of the libraries inside it.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: ['main.tsx', 'index.html', 'icon.svg'].map((file) => `src/api/console/app/${file}`),
  outdir: 'dist/console',
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2023',
  legalComments: 'none',
  banner: { js: '/*! The licences of the bundled libraries are in licenses.txt. */' },
  metafile: true,
});

const packages = new Set(
  Object.keys(metafile.inputs).flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []),
);
const licences = [...packages].flatMap((folder) =>
  readdirSync(path.join(root, folder))
    .filter((file) => /^licen[cs]e/i.test(file))
    .map((file) => `${folder.split('node_modules/').at(-1)}\n\n${readFileSync(path.join(root, folder, file), 'utf8')}`),
);
writeFileSync(path.join(root, 'dist/console/licenses.txt'), licences.join('\n\n'));
