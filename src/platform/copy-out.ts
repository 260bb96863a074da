import { Readable } from 'node:stream';
import type pg from 'pg';

/** A message's type, and then its length. */
const HEAD_BYTES = 5;
const COPY_DATA = 'd'.charCodeAt(0);
/** The messages that may come between the rows: the COPY's own header, notices, changed settings and notifications. */
const IGNORED = Buffer.from('HNSA');

/**
 * The bytes of a `COPY … TO STDOUT`, cut anywhere. Pass it to `client.query`. Once destroyed, it discards the rest, after
 * which the connection serves again. Postgres sends a message for each row, and pg-copy-streams makes a buffer of each,
 * which costs more than all else that Cupel does with a row. Here the rows are moved together where they arrived.
 */
export class CopyOut extends Readable implements pg.Submittable {
  rowCount = 0;
  readonly #statement: string;
  #socket: Readable | undefined;
  /** The start of a message's head that the last chunk ended in. */
  #head = Buffer.alloc(0);
  /** The bytes of the current message that are still to come. */
  #unread = 0;
  #isData = false;

  constructor(statement: string) {
    super({ highWaterMark: 1 << 20 });
    this.#statement = statement;
    // An error can come before anyone reads. It stays with the stream, which throws it at the first read.
    this.on('error', () => undefined);
  }

  submit(connection: pg.Connection): void {
    const socket = connection.stream;
    const [ofPg] = socket.listeners('data') as [(chunk: Buffer) => void];
    const onData = (chunk: Buffer): void => {
      const rest = this.#takeRows(chunk);
      if (!rest) return;
      this.#socket = undefined;
      socket.off('data', onData).on('data', ofPg).resume();
      ofPg(rest);
    };
    this.#socket = socket.off('data', ofPg).on('data', onData);
    connection.query(this.#statement);
  }

  handleCommandComplete({ text }: { text: string }): void {
    this.rowCount = Number(text.split(' ')[1]);
  }

  handleReadyForQuery(): void {
    this.push(null);
  }

  handleError(error: Error): void {
    this.destroy(error);
  }

  override _read(): void {
    this.#socket?.resume();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#socket?.resume();
    done(error);
  }

  /** Returns the chunk from the first message that ends the rows, if it has one. That and what follows is for pg. */
  #takeRows(chunk: Buffer): Buffer | undefined {
    const bytes = this.#head.length > 0 ? Buffer.concat([this.#head, chunk]) : chunk;
    let [at, kept, unread, isData] = [0, 0, this.#unread, this.#isData];
    for (;;) {
      const length = Math.min(unread, bytes.length - at);
      if (isData) {
        bytes.copyWithin(kept, at, at + length);
        kept += length;
      }
      at += length;
      unread -= length;
      if (at + HEAD_BYTES > bytes.length) break;
      isData = bytes[at] === COPY_DATA;
      if (!isData && !IGNORED.includes(bytes[at]!)) break;
      unread = bytes.readInt32BE(at + 1) - 4;
      at += HEAD_BYTES;
    }
    if (kept > 0 && !this.destroyed && !this.push(bytes.subarray(0, kept))) this.#socket?.pause();
    const rest = bytes.subarray(at);
    if (rest.length >= HEAD_BYTES) return rest;
    [this.#head, this.#unread, this.#isData] = [Buffer.from(rest), unread, isData];
    return undefined;
  }
}
