import { createHash } from 'node:crypto';
import type { Bytes } from '../formats/bytes.ts';

export interface StoredFile {
  /** Below the source's folder, with forward slashes. */
  path: string;
  size: number;
  /** Fails rather than end if the file changes while it is read. */
  open(): Bytes;
}

/** A place that holds files. All that follows from there is the same for each. */
export interface FileStore {
  /** For messages. */
  location: string;
  list(): Promise<StoredFile[]>;
}

export interface Identity {
  sha256: string;
  bytes: number;
}

/** Passes bytes through, and afterwards tells what they were. */
export function identifying(source: () => Bytes): { open: () => Bytes; identify: () => Identity } {
  const hash = createHash('sha256');
  let bytes = 0;
  return {
    async *open() {
      for await (const chunk of source()) {
        hash.update(chunk);
        bytes += chunk.length;
        yield chunk;
      }
    },
    identify: () => ({ sha256: hash.digest('hex'), bytes }),
  };
}

export async function sha256Of(file: StoredFile, signal: AbortSignal): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of file.open()) {
    signal.throwIfAborted();
    hash.update(chunk);
  }
  return hash.digest('hex');
}
