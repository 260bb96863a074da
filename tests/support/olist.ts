import { chmodSync, cpSync } from 'node:fs';
import path from 'node:path';
import { applyLocalProject } from '../../src/cli/run.ts';
import { loadProject } from '../../src/projects/load.ts';
import { startCupel } from './cupel.ts';
import { ROOT } from './process.ts';
import { REFERENCE } from './reference.ts';
import type { Cleanup } from './sandbox.ts';

/** The example project, applied, with the real files in its data folder. Nothing has run yet. */
export async function realOlist(cleanup: Cleanup) {
  const cupel = await startCupel({ cleanup });
  for (const part of ['cupel.yaml', 'models'])
    cpSync(path.join(ROOT, 'examples/olist', part), path.join(cupel.folder, part), { recursive: true });
  cpSync(path.join(REFERENCE, 'olist/data'), path.join(cupel.folder, 'data'), { recursive: true });
  chmodSync(path.join(cupel.folder, 'data'), 0o755);
  await applyLocalProject(cupel.service, await loadProject(cupel.folder));
  return cupel;
}
