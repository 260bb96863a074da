import { mkdir, readdir, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';

const PREFIX = 'cupel-delivery-';
/** No job may run for longer. */
const ABANDONED_MS = 86_400_000;

/** Where a delivery's files wait for their upload. It is the same each time, which clears what a killed attempt left. */
export async function emptyFolder(deliveryId: string): Promise<string> {
  await sweep();
  const folder = path.join(tmpdir(), PREFIX + deliveryId);
  await removeFolder(folder);
  await mkdir(folder, { mode: 0o700 });
  return folder;
}

export function removeFolder(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true });
}

/** The next attempt may have been on another machine. A folder that cannot be removed is another user's. */
async function sweep(): Promise<void> {
  const names = (await readdir(tmpdir())).filter((name) => name.startsWith(PREFIX));
  await Promise.allSettled(
    names.map(async (name) => {
      const folder = path.join(tmpdir(), name);
      if ((await stat(folder)).mtimeMs < Date.now() - ABANDONED_MS) await removeFolder(folder);
    }),
  );
}
