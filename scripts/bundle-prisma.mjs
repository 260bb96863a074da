// Bundles the compiled Prisma client with the parts of its runtime that it loads. The rest of @prisma/client is for
// other databases and platforms, and would be the largest part of an install.
import { build } from 'esbuild';
import { root, writeLicences } from './licences.mjs';

const outdir = 'dist/platform/generated';
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: ['src/platform/generated/client.ts'],
  outdir,
  bundle: true,
  splitting: true,
  platform: 'node',
  format: 'esm',
  target: 'es2023',
  // The runtime is CommonJS, and requires Node's own modules.
  banner: { js: `const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);` },
  metafile: true,
});

writeLicences(outdir, Object.keys(metafile.inputs));
