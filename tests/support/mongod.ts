import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import getPort from 'get-port';
import { MongoClient } from 'mongodb';
import { findProgram, printed } from './programs.ts';
import type { Cleanup } from './sandbox.ts';

const MONGOD = findProgram('mongod');
export const hasMongod = MONGOD !== undefined;

/** MongoDB on loopback. `database` is for filling it, and `url` leads to the same one. */
export async function startMongod(cleanup: Cleanup, more: string[] = []) {
  const home = mkdtempSync(path.join(tmpdir(), 'cupel-mongod-'));
  const port = await getPort({ host: '127.0.0.1' });
  const settings = `--bind_ip 127.0.0.1 --port ${port} --nounixsocket --wiredTigerCacheSizeGB 0.5 --setParameter diagnosticDataCollectionEnabled=false`;
  const child = spawn(MONGOD!, ['--dbpath', home, ...settings.split(' '), ...more], {
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const exited = once(child, 'exit');
  const url = `mongodb://127.0.0.1:${port}/market`;
  const client = new MongoClient(url, { directConnection: true });
  cleanup(async () => {
    await client.close();
    child.kill('SIGKILL');
    await exited;
    rmSync(home, { recursive: true });
  });
  await printed(child, child.stdout, /Waiting for connections/);
  return { url, port, client, database: client.db() };
}
