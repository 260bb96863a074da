// `npm run demo`: builds this warehouse and then keeps serving it.
import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { newKey } from '../../src/api/access/keys.ts';
import { exitWith } from '../../src/cli/exit.ts';
import { runProject } from '../../src/cli/run.ts';
import { serveCommand } from '../../src/cli/serve.ts';
import { generate } from './generate.ts';

const data = path.join(import.meta.dirname, 'data');
if (!existsSync(data) || readdirSync(data).length === 0) {
  console.log(`${data} is empty, so look-alike files are being generated.\n`);
  // Written aside, so that an interrupted start leaves no half of a data set.
  generate(`${data}.partial`, Number(process.env.DEMO_SCALE ?? 1));
  rmSync(data, { recursive: true, force: true });
  renameSync(`${data}.partial`, data);
}

// A private Postgres of its own, or this project would own names such as `orders` that the next one wants.
process.env.CUPEL_HOME ||= path.join(homedir(), '.cupel/demo');
const shownKey = (process.env.CUPEL_ADMIN_KEY ||= newKey());
await exitWith(() =>
  serveCommand(import.meta.dirname, {
    role: 'all',
    shownKey,
    whenReady: (service, project) => runProject(service, project!, {}),
  }),
);
