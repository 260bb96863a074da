// Generates the Prisma client. Migrations are plain SQL, so Prisma's schema engine is never run; naming any
// existing file as that engine keeps the CLI from downloading it.
import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';

const cli = createRequire(import.meta.url).resolve('prisma/build/index.js');
execFileSync(process.execPath, [cli, 'generate', '--no-hints', '--schema', 'prisma'], {
  stdio: 'inherit',
  env: { ...process.env, CHECKPOINT_DISABLE: '1', PRISMA_SCHEMA_ENGINE_BINARY: process.execPath },
});
