import { CupelError } from '../../platform/errors.ts';
import { pause } from '../../platform/retry.ts';
import { someOf } from '../../platform/wording.ts';
import type { FileListing } from './listing.ts';

/** The names under which programs write a file, before they rename it. */
export const TEMPORARY = /\.(part|partial|filepart|tmp|temp|crdownload|uploading)$/i;

export interface ListedFile {
  path: string;
  size: number;
  /** When it was last written, in milliseconds. */
  changedAt: number;
  version?: string | undefined;
}

/** A listing shows a file that is being written like any other. So if a file is fresh, this waits to see whether it changes. */
export async function listTwice<File extends ListedFile>(
  list: () => Promise<File[]>,
  quietMs: number,
  signal: AbortSignal,
): Promise<{ files: File[]; unfinished: string[] }> {
  const before = await list();
  const newest = before.reduce((latest, file) => Math.max(latest, file.changedAt), 0);
  const wait = Math.min(newest + quietMs - Date.now(), quietMs);
  if (wait <= 0) return { files: before, unfinished: [] };
  await pause(wait, signal);
  const earlier = new Map(before.map((file) => [file.path, file]));
  const hasChanged = (file: File): boolean => {
    // A fresh local file has no version yet, and getting one is no change.
    const { size, changedAt, version = file.version } = earlier.get(file.path) ?? {};
    return size !== file.size || changedAt !== file.changedAt || version !== file.version;
  };
  const files = await list();
  return { files, unfinished: files.filter(hasChanged).map(({ path }) => path) };
}

export function stillWriting({ location, unfinished = [] }: Pick<FileListing, 'location' | 'unfinished'>): CupelError {
  const message = `${location} is still receiving ${someOf(unfinished, 3)}. Run again once it is complete.`;
  return new CupelError('file_changed', message);
}

export function markerMissing(marker: string): CupelError {
  return new CupelError('file_changed', `${marker} is not there yet, so its folder is not complete.`);
}

export function changedWhileRead(file: string): CupelError {
  return new CupelError('file_changed', `${file} changed while it was being read. Run again once it is complete.`);
}
