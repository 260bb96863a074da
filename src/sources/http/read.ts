import { cellOf } from '../../formats/json/flatten.ts';
import { type Entry, readRecords } from '../../formats/json/records.ts';
import type { Batch, Field, RowEncoder } from '../../formats/rows/encoder.ts';
import { unique } from '../../platform/collections.ts';
import { CupelError } from '../../platform/errors.ts';
import { count } from '../../platform/wording.ts';
import type { RecordStream, Source, SourceData } from '../source.ts';
import { HttpClient, type Shared } from './client.ts';
import { type HttpCursor, StreamCursor } from './cursor.ts';
import { isByCursor, isByInterval, isFile, type StreamNode, streamsOf } from './endpoints.ts';
import { isRejected } from './file-reply.ts';
import { readFileRecords } from './file-rows.ts';
import { inOrder } from './in-order.ts';
import { Tokens } from './oauth2.ts';
import { isAbsent } from './page.ts';
import { type Subject, Subjects, whyUnfit } from './parents.ts';
import { entriesOf } from './records.ts';
import { firstRequestOf } from './request.ts';
import type { Endpoint, HttpSource, Item } from './schema.ts';
import { placeholdersIn, templateValues } from './templates.ts';

/** If so many parents are asked about and the API knows none of them, the path is likely to be wrong. */
const SUSPICIOUS_ABSENCES = 3;
const SAMPLED_PARENTS = 10;

/** What the streams of one read have in common. A sample ends each at its first page with records. */
interface Reading extends Shared {
  source: Source<HttpSource, HttpCursor>;
  isSample: boolean;
}

export function httpData(
  source: Source<HttpSource, HttpCursor>,
  isSample = false,
): SourceData<HttpCursor> & { records: RecordStream[] } {
  const { name, spec, signal } = source;
  const tokens = spec.auth?.oauth2 && new Tokens(source, spec.auth.oauth2);
  const reading = { source, isSample, signal, tokens, startedAt: Date.now() };
  const readers = new Map<StreamNode | undefined, StreamReader>();
  for (const node of streamsOf(name, spec))
    readers.set(node, new StreamReader(reading, node, readers.get(node.parent)));
  const cursors = [...readers].flatMap(([node, { cursor }]) => (cursor ? [[node!.name, cursor.next] as const] : []));
  return {
    records: [...readers.values()].map((reader) => reader.asStream()),
    ...(cursors.length > 0 && { checkpoint: async () => ({ cursor: Object.fromEntries(cursors) }) }),
  };
}

/** One stream: all pages of all its items or parents, in order. */
class StreamReader {
  readonly cursor: StreamCursor | undefined;
  readonly #reading: Reading;
  readonly #node: StreamNode;
  readonly #parent: StreamReader | undefined;
  readonly #since: string | undefined;
  readonly #items: Item[];
  /** With an id of its own, such a column stays apart from a record's field of the same name. */
  readonly #itemFields: Field[];
  readonly #parentFields: Field[];
  /** For each child, once all of this stream has been read. */
  #gathered: Promise<Map<StreamNode, Subjects>> | undefined;
  #fields: Field[] = [];
  #notes: string[] = [];
  #calls = 0;
  #absent = 0;
  #unfit = 0;

  constructor(reading: Reading, node: StreamNode, parent: StreamReader | undefined) {
    const { spec } = node;
    this.#reading = reading;
    this.#node = node;
    this.#parent = parent;
    this.cursor = spec.cursor && new StreamCursor(reading.source, node);
    this.#since = parent ? parent.#since : this.cursor?.since;
    this.#items = (spec.for_each ?? [{}]).slice(0, reading.isSample ? 1 : undefined);
    this.#itemFields = unique(this.#items.flatMap(Object.keys)).map((label) => ({ label, id: `for_each:${label}` }));
    this.#parentFields = placeholdersIn(spec, 'parent').map((label) => ({ label, id: `parent:${label}` }));
  }

  asStream(): RecordStream {
    const node = this.#node;
    return {
      name: node.name,
      after: node.parent?.name,
      interval: isByInterval(node) ? this.#reading.source.interval : undefined,
      since: this.#since,
      read: (encoder) => this.#read(encoder),
      apiCalls: () => this.#calls,
      remark: () => this.#remark(),
      defaults: () => this.#defaults(),
    };
  }

  async *#read(encoder: RowEncoder): AsyncGenerator<Batch> {
    const leading = [...this.#itemFields, ...this.#parentFields];
    const gathered = this.#gatherers();
    if (this.#since) encoder.detected.since = this.#since;
    yield* (isFile(this.#node.spec) ? readFileRecords : readRecords)(this.#pages(gathered), encoder, { leading });
    [this.#fields, this.#notes] = [encoder.fields, encoder.notes];
    this.#gathered = Promise.resolve(gathered);
  }

  #gatherers(): Map<StreamNode, Subjects> {
    return new Map(this.#node.children.map((child) => [child, new Subjects(child)]));
  }

  /** If this stream has not been read, as when an earlier attempt landed it, it is read now for its children's sake. */
  async #subjectsFor(child: StreamNode): Promise<Subject[]> {
    const gather = async (): Promise<Map<StreamNode, Subjects>> => {
      const gathered = this.#gatherers();
      for await (const page of this.#pages(gathered)) void page;
      return gathered;
    };
    const { isSample } = this.#reading;
    const subjects = (await (this.#gathered ??= gather())).get(child)!.list(!this.#since);
    return isSample ? subjects.slice(0, SAMPLED_PARENTS) : subjects;
  }

  async *#pages(gathered: Map<StreamNode, Subjects>): AsyncGenerator<Entry[]> {
    const { spec } = this.#node;
    const { source, isSample } = this.#reading;
    const subjects = this.#parent
      ? await this.#parent.#subjectsFor(this.#node)
      : this.#items.map((item) => ({ item, parent: {} }));
    const client = new HttpClient(source.name, spec, this.#reading);
    const walks = inOrder(subjects, isSample ? 1 : (spec.concurrency ?? 4), (subject) => this.#walk(client, subject));
    let line = 0;
    try {
      for await (const [subject, entries] of walks) {
        const records = recordsIn(entries);
        for (const children of gathered.values()) children.add(subject, records);
        const leading = [
          ...this.#itemFields.map(({ label }) => cellOf(subject.item[label])),
          ...Object.values(subject.parent),
        ];
        yield entries.map((entry) => Object.assign(entry, { line: ++line }, 'record' in entry && { leading }));
        if (isSample && records.length > 0) return;
      }
    } finally {
      this.#calls = client.calls;
      await client.close();
    }
    this.#refuseAllAbsent(subjects.length - this.#unfit);
  }

  async *#walk(client: HttpClient, subject: Subject): AsyncGenerator<Entry[]> {
    const { spec, parent } = this.#node;
    const { source } = this.#reading;
    const unfit = whyUnfit(this.#node, subject);
    if (unfit) {
      this.#unfit++;
      return yield [this.#skipped(subject, unfit)];
    }
    const values = new Map([
      ...templateValues(spec, subject.item, source.interval),
      ...(this.cursor?.valuesFor(subject.item) ?? []),
      ...Object.entries(subject.parent as Record<string, string>),
    ]);
    const advance = this.cursor?.begin(subject.item);
    const isOnlyChance = isByCursor(this.#node) || isByInterval(this.#node);
    let hasBegun = false;
    try {
      for await (const entries of entriesOf({ client, spec, request: firstRequestOf(spec, values), isOnlyChance })) {
        hasBegun = true;
        advance?.see(recordsIn(entries));
        if (entries.length > 0) yield entries;
      }
      advance?.end(client.lagMs);
    } catch (error) {
      if (parent && !hasBegun && isAbsent(error)) {
        this.#absent++;
        return yield [this.#skipped(subject, 'The API did not find it.')];
      }
      if (source.signal.aborted || !(error instanceof CupelError)) throw error;
      const stream = source.spec.streams ? `In the stream ${this.#node.name}: ` : '';
      const about = parent || spec.for_each ? ` The ${parent ? 'parent' : 'item'} was ${describe(subject)}.` : '';
      throw new CupelError(error.code, stream + error.message + about, { cause: error });
    }
  }

  /** It goes to the quarantine, where no gate counts it as malformed. */
  #skipped(subject: Subject, why: string): Entry {
    const reason = `Nothing was read for this record of ${this.#node.parent!.name}. ${why}`;
    return { line: 0, raw: describe(subject), reason, isAside: true };
  }

  #refuseAllAbsent(asked: number): void {
    const { name, spec, parent } = this.#node;
    if (this.#since || asked < SUSPICIOUS_ABSENCES || this.#absent < asked || spec.paging?.end_status === 404) return;
    throw new CupelError(
      'source_refused',
      `For ${name}, the API found nothing for any of ${count(asked, 'record')} of ${parent!.name}. Check \`path\`. If 404 is how it says that there are none, set paging.end_status to 404.`,
    );
  }

  #remark(): string | undefined {
    const skipped = this.#absent + this.#unfit;
    const ofParents = `Nothing was read for ${count(skipped, 'record')} of ${this.#node.parent?.name}; see the quarantine.`;
    return [...(skipped > 0 ? [ofParents] : []), ...this.#notes].join(' ') || undefined;
  }

  #defaults(): ReturnType<NonNullable<RecordStream['defaults']>> {
    const { spec } = this.#node;
    // The few records since a cursor seldom have every field.
    const drift = isByCursor(this.#node) ? ({ on_drift: { missing: 'accept' } } as const) : undefined;
    if (spec.key) return { key: spec.key, ...drift };
    if (spec.mode !== 'merge') return {};
    const own = idField(spec, this.#fields);
    if (own) return { keyFields: [...tellApart(this.#items, this.#itemFields), ...this.#parentFields, own], ...drift };
    // A read without records must not make the table lose its key.
    return this.#fields.length > 0 ? drift : undefined;
  }
}

function recordsIn(entries: Entry[]): unknown[] {
  return entries.flatMap((entry) => ('record' in entry && !isRejected(entry.record) ? [entry.record] : []));
}

function describe({ item, parent }: Subject): string {
  return JSON.stringify({ ...item, ...parent });
}

/** The record's id, or the time that parallel arrays run along. */
function idField({ layout }: Endpoint, fields: Field[]): Field | undefined {
  return (layout === 'columns' ? ['id', 'time', 'timestamp', 'date'] : ['id'])
    .map((name) => fields.find(({ id, label }) => !id && label === name))
    .find(Boolean);
}

/** As many of the first `fields` as it takes to tell the items apart. */
function tellApart(items: Item[], fields: Field[]): Field[] {
  const key: Field[] = [];
  for (const field of fields) {
    key.push(field);
    if (new Set(items.map((item) => JSON.stringify(key.map(({ label }) => item[label])))).size === items.length) break;
  }
  return key;
}
