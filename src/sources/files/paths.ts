import { realpath } from 'node:fs/promises';
import path from 'node:path';
import { codeOf, CupelError, messageOf } from '../../platform/errors.ts';
import type { Origin } from '../source.ts';

/** Such as .env, .git and .cupel, where credentials are kept. Kubernetes mounts ordinary files through ..data. */
const HIDDEN = /^\.(?!\.)/;

/** Whether an API caller, who may name `root`, may read `location`. */
export function isOpenTo(root: string, location: string): boolean {
  const relative = path.relative(root, location);
  const parts = relative.split(path.sep);
  return parts[0] !== '..' && !path.isAbsolute(relative) && !parts.some((part) => HIDDEN.test(part));
}

export function absolutePath(given: string, origin: Origin): string {
  return path.resolve('folder' in origin ? origin.folder : (origin.base ?? origin.roots[0] ?? '/'), given);
}

/** Makes a source's path absolute and, for an API caller, finds the root that allows it. */
export async function allowPath(given: string, origin: Origin): Promise<{ location: string; root: string | null }> {
  const location = absolutePath(given, origin);
  if ('folder' in origin) {
    await resolveLinks(location);
    return { location, root: null };
  }
  // The path is checked before links are resolved, so that a caller cannot learn what exists elsewhere.
  for (const root of origin.roots.filter((allowed) => isOpenTo(allowed, location))) {
    const realRoot = await resolveLinks(root);
    if (isOpenTo(realRoot, await resolveLinks(location))) return { location, root: realRoot };
  }
  const allowed = origin.roots.length > 0 ? `Allowed: ${origin.roots.join(', ')}. To add one,` : 'None is allowed yet:';
  throw new CupelError(
    'path_not_allowed',
    `${given} is hidden, or outside the folders that API callers may name. ${allowed} set CUPEL_FILE_ROOTS on the server.`,
  );
}

export function resolveLinks(location: string): Promise<string> {
  return realpath(location).catch((error: unknown) => Promise.reject(pathError(location, error)));
}

export function pathError(location: string, error: unknown): CupelError {
  if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') {
    return new CupelError(
      'path_not_found',
      `${location} does not exist. A path in cupel.yaml is relative to that file; inside a container, the folder must be mounted.`,
    );
  }
  return new CupelError(
    'unreadable_file',
    `Cannot read ${location} (${messageOf(error)}). Check that the user Cupel runs as may read it.`,
  );
}
