import { once } from 'node:events';
import { finished } from 'node:stream/promises';
import { type CopyStreamQuery, from as copyFrom } from 'pg-copy-streams';
import type { Session } from '../../platform/connection.ts';
import { columnList, relation } from '../../sql/quote.ts';

/** The signature, then no flags and no header extension. */
const HEADER = Buffer.concat([Buffer.from('PGCOPY\n\xff\r\n\0', 'latin1'), Buffer.alloc(8)]);
const TRAILER = Buffer.from([0xff, 0xff]);

/** One COPY statement in progress. The session can do nothing else until it has ended or been aborted. */
export class BinaryCopy {
  readonly #stream: CopyStreamQuery;
  readonly #done: Promise<void>;

  /** `freeze` spares later readers a write to every page. It needs a table created in the same transaction. */
  constructor(session: Session, table: string, columns: string[], freeze: boolean) {
    const statement = `COPY ${relation(table)} (${columnList(columns)}) FROM STDIN (FORMAT binary, FREEZE ${freeze})`;
    this.#stream = session.query(copyFrom(statement, { highWaterMark: 1 << 20 }));
    this.#done = finished(this.#stream);
    this.#done.catch(() => undefined); // Reported by the next write, or by `end`.
    this.#stream.write(HEADER);
  }

  async write(rows: Buffer): Promise<void> {
    if (this.#stream.destroyed) return this.#done;
    if (!this.#stream.write(rows)) await once(this.#stream, 'drain');
  }

  /** Returns how many rows Postgres stored. */
  async end(): Promise<number> {
    this.#stream.end(TRAILER);
    await this.#done;
    return this.#stream.rowCount;
  }

  async abort(): Promise<void> {
    this.#stream.destroy(new Error('The load was abandoned.'));
    await this.#done.catch(() => undefined);
  }
}
