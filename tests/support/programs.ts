import { existsSync } from 'node:fs';
import path from 'node:path';

/** The first of these programs on the PATH. Tests that need one skip without it, except in CI. */
export function findProgram(...names: string[]) {
  const folders = (process.env.PATH ?? '').split(path.delimiter);
  const found = names
    .flatMap((name) => folders.map((folder) => path.resolve(folder, name)))
    .find((file) => existsSync(file));
  if (!found && process.env.CUPEL_REQUIRE_ALL_TESTS) throw new Error(`${names[0]} is not installed.`);
  return found;
}
