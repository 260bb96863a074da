// Where each stream goes on in its next run. A cursor errs on the early side: what is read twice is merged.
import { millisecondsOf } from '../../definitions/duration.ts';
import { pickSettings } from '../../formats/settings.ts';
import { CupelError } from '../../platform/errors.ts';
import { fingerprint } from '../../platform/hash.ts';
import { redact } from '../../platform/redact.ts';
import type { Source } from '../source.ts';
import { isLater, kindOfValue, type Moment, momentOf, type ValueKind } from './cursor-values.ts';
import { familyOf, isLoneFile, type StreamNode } from './endpoints.ts';
import { cellAt } from './reply.ts';
import type { Endpoint, HttpSource, Item } from './schema.ts';
import type { Values } from './templates.ts';

/** A change may take a moment to show in an API, and one that shares its second with the cursor may be left out. */
const SETTLING_MS = 60_000;
const FURTHEST_ZONE_MS = 14 * 3_600_000;
const ID = /^_?id$/i;

interface Position {
  /** Every record up to this value has been read. */
  from: string;
  /** The greatest value that was seen, if that is no time. */
  reached?: string | undefined;
}

/** By stream. `positions` are by the fingerprint of an item, and hold only under the same `definition`. */
export type HttpCursor = Record<string, { definition: string; positions: Record<string, Position> }>;

/** The cursor of one stream, for one read. Each item of `for_each` has a position of its own. */
export class StreamCursor {
  readonly next: HttpCursor[string];
  readonly #spec: Endpoint;
  readonly #stored: Record<string, Position>;

  constructor({ cursor, streams, fullRefresh }: Source<HttpSource, HttpCursor>, stream: StreamNode) {
    // Children are read only for the records since the cursor, so a new or changed one needs them all again.
    const family = familyOf(stream);
    const definition = fingerprint(Object.fromEntries(family.map(({ name, spec }) => [name, essenceOf(spec)])));
    const stored = cursor?.[stream.name];
    const isSynced = family.every(({ name }) => streams.get(name)?.isSynced);
    this.#spec = stream.spec;
    this.#stored = !fullRefresh && isSynced && stored?.definition === definition ? stored.positions : {};
    this.next = { definition, positions: {} };
  }

  /** In words, unless all is read from the start. */
  get since(): string | undefined {
    const [position] = Object.values(this.#stored);
    return position && (this.#spec.for_each ? 'the cursor of each item' : position.from);
  }

  valuesFor(item: Item): Values {
    return cursorValues(this.#spec, this.#stored[keyOf(item)]?.from);
  }

  /** Call it before the item's first request. */
  begin(item: Item): Advance {
    const earlier = this.#stored[keyOf(item)];
    return new Advance(this.#spec, earlier, (position) => (this.next.positions[keyOf(item)] = position));
  }
}

/** What {{cursor}} and its variants stand for. */
export function cursorValues({ cursor, lookback }: Endpoint, position?: string): Values {
  const start = String(cursor!.start);
  const kind = kindOfValue(start);
  const earlier = position && (momentOf(position)?.minus(millisecondsOf(lookback ?? '0s')) ?? position);
  const value = earlier && isLater(kind, earlier, start) ? earlier : start;
  const values = new Map([['cursor', value]]);
  if (kind !== 'time') return values;
  const ms = Math.floor(momentOf(value)!.ms);
  return values
    .set('cursor.date', value.slice(0, 10))
    .set('cursor.seconds', String(Math.floor(ms / 1000)))
    .set('cursor.milliseconds', String(ms));
}

/** Watches the records of one walk, to find where the next may begin. */
export class Advance {
  readonly #field: string;
  readonly #kind: ValueKind;
  readonly #from: string;
  readonly #reachedBefore: string | undefined;
  readonly #isOneReply: boolean;
  readonly #save: (position: Position) => void;
  readonly #startedAt = Date.now();
  #hasRecords = false;
  #hasField = false;
  #isAscending = true;
  #least: string | undefined;
  #greatest: string | undefined;
  #greatestOfFirstPage: string | undefined;

  constructor(spec: Endpoint, earlier: Position | undefined, save: (position: Position) => void) {
    const { cursor } = spec;
    this.#field = cursor!.field;
    this.#kind = kindOfValue(String(cursor!.start));
    this.#from = earlier?.from ?? String(cursor!.start);
    this.#reachedBefore = earlier?.reached;
    this.#isOneReply = isLoneFile(spec);
    this.#save = save;
  }

  see(records: unknown[]): void {
    for (const record of records) {
      const value = cellAt(record, this.#field);
      this.#hasRecords = true;
      this.#hasField ||= value !== undefined;
      if (!value || this.#isAheadOfAllZones(this.#checked(value))) continue;
      if (!this.#least || isLater(this.#kind, this.#least, value)) this.#least = value;
      if (!this.#greatest || isLater(this.#kind, value, this.#greatest)) this.#greatest = value;
      else this.#isAscending &&= !isLater(this.#kind, this.#greatest, value);
    }
    this.#greatestOfFirstPage ??= this.#greatest;
    if (!this.#hasRecords || this.#hasField) return;
    throw new CupelError('source_refused', `Its records have no field ${this.#field}. Check cursor.field.`);
  }

  /** Call it after the last page. `lagMs` is how far the API's clock is behind ours. */
  end(lagMs: number): void {
    const moment = this.#isTime() ? momentOf(this.#greatest!) : undefined;
    // A record may change just after its page was read, and one on a later page after that. The greatest value then
    // lies beyond the first change, so the next walk begins earlier.
    const safe = moment ? [this.#beforeWalk(moment, lagMs)] : this.#valuesPassed();
    let from = this.#from;
    for (const value of safe) if (value && isLater(this.#kind, value, from)) from = value;
    this.#save({ from, reached: moment ? undefined : this.#greatest });
  }

  /** Values that had been given out when the first page was made. Ids never change, so in their order any will do. */
  #valuesPassed(): (string | undefined)[] {
    const isWhole = this.#isOneReply || (this.#isAscending && ID.test(this.#field));
    return [isWhole ? this.#greatest : this.#greatestOfFirstPage, this.#reachedBefore];
  }

  #beforeWalk(moment: Moment, lagMs: number): string {
    // Without a zone, all that is known is that the greatest time had come by the end of the walk.
    const overshoot = moment.hasZone ? moment.ms - (this.#startedAt - lagMs) : Date.now() - this.#startedAt;
    return moment.minus(overshoot + SETTLING_MS);
  }

  /** Numbers are taken for Unix times if they begin in the past. Otherwise they are large ids. */
  #isTime(): boolean {
    if (!this.#least) return false;
    const hasCome = (value: string): boolean => (momentOf(value)?.ms ?? Infinity) < Date.now() + FURTHEST_ZONE_MS;
    return this.#kind === 'time' || hasCome(this.#least) || hasCome(this.#from);
  }

  #isAheadOfAllZones(value: string): boolean {
    const moment = this.#kind === 'time' ? momentOf(value) : undefined;
    return moment !== undefined && !moment.hasZone && moment.ms > Date.now() + FURTHEST_ZONE_MS;
  }

  #checked(value: string): string {
    const kind = kindOfValue(value);
    if (kind === this.#kind || this.#kind === 'text') return value;
    throw new CupelError(
      'source_refused',
      `cursor.start is a ${this.#kind}, but a record has a ${kind} in ${this.#field}. Write \`start\` as the API writes that field.`,
    );
  }
}

function keyOf(item: Item): string {
  return fingerprint(item).slice(0, 16);
}

/** What decides which records a stream gives. Secrets are masked, so that a new token does not start it over. */
function essenceOf(spec: Endpoint): unknown {
  const { url, path, method, query, headers, body, auth, layout, format, cursor } = spec;
  const paging = { ...spec.paging, max_pages: undefined };
  // The whole url may be a secret, and another host is another API.
  const host = fingerprint(URL.parse(url)?.host);
  const essence = {
    host,
    url,
    path,
    method,
    query,
    headers,
    body,
    auth,
    paging,
    layout,
    format,
    cursor,
    ...pickSettings(spec),
  };
  return JSON.parse(JSON.stringify(essence, (_key, part: unknown) => (typeof part === 'string' ? redact(part) : part)));
}
