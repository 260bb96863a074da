const MEGABYTE = 2 ** 20;

export const LIMITS = {
  /** Postgres allows 1,600 columns, and Cupel adds its own. */
  columns: 1500,
  rowBytes: 16 * MEGABYTE,
  uploadBytes: 2048 * MEGABYTE,
};

export function megabytes(bytes: number): string {
  return `${(bytes / MEGABYTE).toLocaleString('en-US')} MB`;
}

/** What is wrong with a file as a whole. Whoever knows the file's name adds it. */
export class FileFault extends Error {}
