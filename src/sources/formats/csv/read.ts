import { count } from '../../../platform/wording.ts';
import { type Batch, type RowEncoder, viewOf } from '../../../warehouse/bronze/row-encoder.ts';
import { type Bytes, peek } from '../bytes.ts';
import { FileFault, LIMITS, megabytes } from '../limits.ts';
import type { ReadSettings } from '../settings.ts';
import { detectLayout, type Layout, SAMPLE_BYTES } from './layout.ts';
import { type Scan, Scanner } from './scanner.ts';

const QUOTE_FAULTS: Record<Exclude<Scan, 'record'>, string> = {
  incomplete: 'A quote is opened and never closed.',
  unclosed: 'A quote is opened and never closed.',
  stray: 'A quote is not closed properly. Inside a quoted cell, a quote must be doubled.',
};

/** Reads delimited UTF-8 text. Each record ends as a row or as a reject; only empty ones are passed over. */
export async function* readCsv(text: Bytes, settings: ReadSettings, encoder: RowEncoder): AsyncGenerator<Batch> {
  const { head, bytes } = await peek(text, SAMPLE_BYTES);
  let splitter: Splitter | undefined;
  let waiting: Buffer[] = [];
  let waitingBytes = 0;
  let enough = 0;

  for await (const chunk of bytes) {
    let fresh = chunk;
    if (!splitter) {
      const layout = detectLayout(head, head.length < SAMPLE_BYTES, settings);
      if (!layout) return;
      encoder.fields = layout.headers.map((label) => ({ label }));
      splitter = new Splitter(layout, encoder);
      fresh = chunk.subarray(layout.start);
    }
    waiting.push(fresh);
    waitingBytes += fresh.length;
    if (waitingBytes < enough) continue;
    const rest = splitter.split(Buffer.concat(waiting), false);
    waiting = [rest];
    waitingBytes = rest.length;
    // A long record is scanned again only once it has doubled, which keeps the total linear.
    enough = Math.min(2 * rest.length, LIMITS.rowBytes + 1);
    yield encoder.take();
  }
  splitter?.split(Buffer.concat(waiting), true);
  yield encoder.take();
}

class Splitter {
  readonly #encoder: RowEncoder;
  readonly #scanner: Scanner;
  readonly #lookahead: Scanner;
  readonly #width: number;
  #line: number;

  constructor({ delimiter, headers, line }: Layout, encoder: RowEncoder) {
    this.#encoder = encoder;
    this.#scanner = new Scanner(delimiter, LIMITS.columns + 1);
    this.#lookahead = new Scanner(delimiter, 0);
    this.#width = headers.length;
    this.#line = line;
  }

  /** Takes all whole records from `bytes`, and returns the rest. */
  split(bytes: Buffer, isLast: boolean): Buffer {
    const scanner = this.#scanner;
    const view = viewOf(bytes);
    const hasNul = bytes.includes(0);
    let at = 0;
    while (at < bytes.length) {
      const scan = scanner.scan(bytes, at, isLast);
      if (scan === 'incomplete' && bytes.length - at <= LIMITS.rowBytes) break;
      if (scan !== 'record' || (scanner.cells !== this.#width && this.#swallowedRows(bytes, at))) {
        if (!this.#rejectLine(bytes, at, isLast, QUOTE_FAULTS[scan === 'record' ? 'stray' : scan])) break;
      } else if (scanner.isEmptyFrom(0)) {
        // Nothing is in it to lose.
      } else if (scanner.cells !== this.#width) {
        this.#reject(bytes, at, `It has ${count(scanner.cells, 'field')}, but the header has ${this.#width}.`);
      } else if (hasNul && bytes.subarray(at, scanner.end).includes(0)) {
        this.#reject(bytes, at, 'It holds a NUL byte, which Postgres cannot store.');
      } else {
        scanner.unescape(bytes);
        this.#encoder.addSlices(this.#line, bytes, view, scanner.bounds);
      }
      this.#line += 1 + scanner.breaks;
      at = scanner.next;
    }
    return bytes.subarray(at);
  }

  /** Whether a record of several lines and the wrong width is really a stray quote, followed by a good row. */
  #swallowedRows(bytes: Buffer, at: number): boolean {
    if (this.#scanner.breaks === 0) return false;
    const lookahead = this.#lookahead;
    const record = bytes.subarray(at, this.#scanner.end);
    lookahead.skipLine(record, 0, true);
    return lookahead.scan(record, lookahead.next, true) === 'record' && lookahead.cells === this.#width;
  }

  /** A broken quote costs its own line only. Returns false if that line has not all arrived. */
  #rejectLine(bytes: Buffer, at: number, isLast: boolean, reason: string): boolean {
    if (this.#scanner.skipLine(bytes, at, isLast)) {
      this.#reject(bytes, at, reason);
      return true;
    }
    if (bytes.length - at <= LIMITS.rowBytes) return false;
    throw new FileFault(
      `Line ${this.#line} is longer than ${megabytes(LIMITS.rowBytes)}, which is the limit for a row.`,
    );
  }

  #reject(bytes: Buffer, at: number, reason: string): void {
    this.#encoder.reject(this.#line, bytes.toString('utf8', at, this.#scanner.end), reason);
  }
}
