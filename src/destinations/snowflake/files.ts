import { createWriteStream } from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import type { Session } from '../../postgres/connection.ts';
import { copyOut } from '../../postgres/protocol.ts';
import { type Sql, sql } from '../../sql/sql.ts';

/** Size before compression. The SDK holds a whole file in memory to upload it, and Snowflake loads files in parallel. */
const FILE_BYTES = 64 * 2 ** 20;
const QUOTE = 0x22;
const NEWLINE = 0x0a;

/** How Snowflake must read what `writeFiles` writes: every value in quotes, NULL as nothing, and no escapes. */
export const FILE_FORMAT = sql`TYPE = CSV COMPRESSION = GZIP FIELD_OPTIONALLY_ENCLOSED_BY = '"' ESCAPE_UNENCLOSED_FIELD = NONE
  NULL_IF = () EMPTY_FIELD_AS_NULL = TRUE BINARY_FORMAT = HEX`;

/** Streams a query's rows into compressed CSV files in `folder`, and returns the number of rows. */
export async function writeFiles(
  session: Session,
  query: Sql,
  folder: string,
  fileBytes = FILE_BYTES,
): Promise<number> {
  const copy = copyOut(session, sql`COPY (${query}) TO STDOUT (FORMAT csv, FORCE_QUOTE *)`);
  const chunks: AsyncIterator<Buffer, undefined> = copy[Symbol.asyncIterator]();
  let chunk = (await chunks.next()).value;

  /** Ends with the first row that reaches `fileBytes`. A line break inside quotes ends no row. */
  async function* oneFile(): AsyncGenerator<Buffer> {
    let isQuoted = false;
    for (let size = 0; chunk; chunk = (await chunks.next()).value) {
      const bytes = chunk;
      for (let at = 0; at < bytes.length; at++) {
        if (bytes[at] === QUOTE) isQuoted = !isQuoted;
        else if (bytes[at] === NEWLINE && !isQuoted && size + at >= fileBytes) {
          yield bytes.subarray(0, at + 1);
          chunk = at + 1 < bytes.length ? bytes.subarray(at + 1) : (await chunks.next()).value;
          return;
        }
      }
      size += bytes.length;
      yield bytes;
    }
  }

  try {
    for (let number = 1; chunk; number++) {
      const file = createWriteStream(path.join(folder, `part-${number}.csv.gz`), { mode: 0o600 });
      await pipeline(oneFile, createGzip({ level: 1, chunkSize: 2 ** 17 }), file);
    }
  } finally {
    // After a write error, such as a full disk, this frees the session for its ROLLBACK.
    copy.destroy();
  }
  return copy.rowCount;
}
