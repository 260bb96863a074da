import type { ChildProcess } from 'node:child_process';
import { existsSync } from 'node:fs';
import path from 'node:path';
import type { Readable } from 'node:stream';

/** The first of these programs on the PATH. Tests that need one skip without it, except in CI. */
export function findProgram(...names: string[]) {
  const folders = (process.env.PATH ?? '').split(path.delimiter);
  const found = names
    .flatMap((name) => folders.map((folder) => path.resolve(folder, name)))
    .find((file) => existsSync(file));
  if (!found && process.env.CUPEL_REQUIRE_ALL_TESTS) throw new Error(`${names[0]} is not installed.`);
  return found;
}

/** Waits until a server's log says that it is up. The result gives the log so far. */
export function printed(child: ChildProcess, output: Readable, pattern: RegExp) {
  let log = '';
  return new Promise<() => string>((resolve, reject) => {
    output.on('data', (chunk) => {
      log += chunk;
      if (pattern.test(log.slice(-chunk.length - 100))) resolve(() => log);
    });
    child.once('close', () => reject(new Error(`${child.spawnfile} ended before it was ready:\n${log}`)));
  });
}
