// Bundles the service and the client into dist/, with two libraries inside: typebox, whose hundreds of files would
// slow every start, and the parts of @prisma/client that are loaded, as the rest would be most of an install.
import { readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';
import { root, writeLicences } from './licences.mjs';

const { dependencies } = JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8'));

const shared = {
  absWorkingDir: root,
  bundle: true,
  external: Object.keys(dependencies),
  format: 'esm',
  target: 'es2023',
};

await build({ ...shared, entryPoints: ['src/client/client.ts'], outdir: 'dist/client' });

rmSync(path.join(root, 'dist/chunks'), { recursive: true, force: true });
const { metafile } = await build({
  ...shared,
  entryPoints: { 'cli/main': 'src/cli/main.ts' },
  outdir: 'dist',
  // As deep as src/platform/package.ts, which finds the package's files from where it is.
  chunkNames: 'chunks/[name]-[hash]',
  splitting: true,
  platform: 'node',
  // Prisma's runtime is CommonJS, and requires Node's own modules.
  banner: { js: `const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);` },
  metafile: true,
});

writeLicences('dist/chunks', Object.keys(metafile.inputs));
