import { CupelError } from '../../platform/errors.ts';
import type { Reader } from '../../warehouse/bronze/row-encoder.ts';
import { asUtf8, type Bytes, unpack } from './bytes.ts';
import { readCsv } from './csv/read.ts';
import { FileFault } from './limits.ts';
import type { ReadSettings } from './settings.ts';

const DATA_EXTENSION = /\.(csv|tsv)(\.gz)?$/i;

/** Whether a file is taken for data when no stream names it. */
export function isDataFile(file: string): boolean {
  return DATA_EXTENSION.test(file);
}

/** A file's path without its extensions. */
export function stemOf(file: string): string {
  return file.replace(/(?<=[^/])\.[^./]+(\.gz)?$/i, '');
}

export function fileReader(file: string, open: () => Bytes, settings: ReadSettings): Reader {
  return async function* read(encoder) {
    try {
      yield* readCsv(asUtf8(unpack(open()), settings.encoding), settings, encoder);
    } catch (error) {
      throw error instanceof FileFault
        ? new CupelError('unreadable_file', `Cannot read ${file}. ${error.message}`)
        : error;
    }
  };
}
