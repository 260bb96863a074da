// Follows logical replication. The log tells which keys have changed, and their rows are then read from the snapshot.
// So a row is always whole, with the long values and generated columns that the log leaves out, and reading a part of
// the log twice does no harm.
import { randomBytes } from 'node:crypto';
import { codeOf, CupelError } from '../../platform/errors.ts';
import { ident, join, type Sql, sql } from '../../sql/sql.ts';
import type { DatabaseSource, Log, LogChanges } from '../database/dialect.ts';
import { stillHold } from '../database/drift.ts';
import type { Client } from './client.ts';
import { copyRows } from './copy.ts';
import { KeyCollector } from './pgoutput.ts';
import {
  entriesFor,
  findPublication,
  hasEntry,
  type Publication,
  publicationObstacle,
  publishingHarm,
  readRights,
  type Rights,
  serverObstacle,
  tableObstacle,
} from './publication.ts';
import type { PostgresSource } from './settings.ts';
import {
  advanceSlot,
  awaitWriters,
  createSlot,
  dropPublication,
  dropSlot,
  findSlot,
  idleSlot,
  parseLsn,
  printLsn,
  type Slot,
} from './slot.ts';
import { newPartitions, type PostgresSnapshot, type PostgresStream, relationOf } from './snapshot.ts';
import { hasMoved, type LogState, logStateOf, placeOf, removalByHand } from './state.ts';
import type { PostgresTable } from './tables.ts';

/** A row of one cell starts with its count and the cell's length. */
const MESSAGE_OFFSET = 6;
/** The time limit, or a lack of disk, memory or temporary space. */
const TOO_MUCH = /^(57014|53[124]00)$/;

export class PostgresLog implements Log<PostgresTable> {
  readonly #source: DatabaseSource<PostgresSource>;
  readonly #client: Client;
  #state: LogState;
  #tables: PostgresTable[] = [];
  #rights!: Rights;
  #publication: Publication | undefined;
  #slot: Slot | undefined;

  /** `client` is in no transaction. */
  constructor(source: DatabaseSource<PostgresSource>, client: Client) {
    this.#source = source;
    this.#client = client;
    this.#state = logStateOf(source.cursor);
  }

  /** Learns what the server has and allows, now that it has these tables. */
  async survey(tables: PostgresTable[]): Promise<void> {
    const { publication } = this.#source.spec;
    this.#tables = tables;
    this.#rights = await readRights(this.#client);
    this.#slot = await findSlot(this.#client, this.#state.slot);
    await this.#findPublication();
    if (publication && !this.#publication)
      throw new CupelError('source_refused', `The database has no publication "${publication}".`);
    if (this.#state.slot && this.#rights.isStandby)
      throw new CupelError(
        'source_refused',
        `The server is a standby, while the slot ${this.#state.slot} holds back the log of its primary. Connect to the primary, where a run with sync: full drops that slot.`,
      );
    // Reading in another way would leave the slot to fill the server's disk, with nobody able to drop it.
    if (this.#slot && !this.#rights.mayReplicate)
      throw new CupelError(
        'source_refused',
        `The user has lost the right REPLICATION, while its slot ${this.#state.slot} holds back the log. Grant it again, or drop that slot.`,
      );
  }

  obstacle(table: PostgresTable): string | undefined {
    const obstacle = serverObstacle(this.#rights, this.#slot !== undefined) ?? tableObstacle(table);
    if (obstacle) return obstacle;
    if (this.#source.spec.publication) return publicationObstacle(this.#publication!, table);
    const harm = publishingHarm(table, this.#rights);
    if (harm) return harm;
    const mayAdd = table.isOwned && (this.#publication !== undefined || this.#rights.mayPublish);
    if (mayAdd || hasEntry(this.#publication, table)) return undefined;
    return 'Name a `publication`, or let the user own the table and CREATE in the database.';
  }

  async release(): Promise<void> {
    if (this.#source.spec.publication) return;
    const harmed = this.#tables.filter(
      (table) => hasEntry(this.#publication, table) && (tableObstacle(table) ?? publishingHarm(table, this.#rights)),
    );
    if (harmed.length > 0) await this.#setUp(() => this.#alter(sql`DROP`, harmed));
  }

  async follow(streams: PostgresStream[]): Promise<void> {
    const { signal, cursor } = this.#source;
    if (streams.length === 0 && !this.#state.slot && !this.#state.ownPublication) return;
    if (this.#slot?.isActive) this.#slot = await idleSlot(this.#client, this.#state.slot, signal);
    await this.#setUp(async () => {
      await this.#settleHere();
      if (streams.length === 0) return this.#stop();
      await this.#publish([...new Set(streams.map(({ table }) => table))]);
      if (!this.#canGoOn()) await this.#start();
      const isFollowed = (stream: PostgresStream): boolean =>
        stillHold(this.#factsOf(stream), cursor?.streams[stream.id]?.log);
      if (!streams.every(isFollowed)) await awaitWriters(this.#client, this.#source);
    });
  }

  async read(streams: PostgresStream[], snapshot: PostgresSnapshot): Promise<LogChanges<PostgresTable>> {
    const collector = new KeyCollector(streams, (transaction) => snapshot.shows(transaction));
    const [name, slot] = [this.#state.slot!, this.#slot!];
    const position = streams.length > 0 && this.#canGoOn() ? await this.#collect(collector, snapshot.lsn!) : undefined;
    return {
      factsOf: (stream) => this.#factsOf(stream),
      async of(stream, before) {
        const { keys, reason } = collector.changed.get(stream.id)!;
        if (reason) return { reason };
        const hasChanged = keys.size > 0 || newPartitions(stream.table, before).length > 0;
        return hasChanged ? { changes: snapshot.rowsOf(stream, [...keys], before) } : undefined;
      },
      state: { ...this.#state, position, started: this.#rights.started },
      confirm: async () => {
        if (position && parseLsn(position) > parseLsn(slot.confirmed))
          await advanceSlot(this.#client, name, slot, position);
      },
    };
  }

  /** Reads the log up to `end`, and leaves it in the slot. Returns the place before which the snapshot has every commit. */
  async #collect(collector: KeyCollector, end: string): Promise<string> {
    const [client, { slot }, { confirmed }] = [this.#client, this.#state, this.#slot!];
    if (parseLsn(end) <= parseLsn(confirmed)) return confirmed;
    // Only what is on disk can be read, and a commit need not have waited for that. This one does.
    await client.select(
      sql`SELECT pg_logical_emit_message(true, 'cupel', ''::text) WHERE pg_current_wal_flush_lsn() < ${end}`,
    );
    const messages = sql`SELECT data FROM pg_logical_slot_peek_binary_changes(${slot}, ${end}, NULL,
      'proto_version', '1', 'publication_names', ${ident(this.#publication!.name).inlined()})`;
    try {
      for await (const { bytes, starts } of copyRows(client, messages))
        for (const start of starts) collector.add(bytes, start + MESSAGE_OFFSET);
    } catch (error) {
      // The log only grows, so this would fail for good. The next attempt makes a new slot, and reads the tables whole.
      if (TOO_MUCH.test(codeOf((error as Error).cause) ?? ''))
        await this.#remember({ ...this.#state, publication: undefined });
      throw error;
    }
    if ((await findSlot(client, slot))?.confirmed !== confirmed)
      throw new CupelError(
        'source_unavailable',
        `Another session moved the replication slot ${slot} while it was read.`,
      );
    if (!collector.hasLater) return end;
    return collector.lastCommit > 0n ? printLsn(collector.lastCommit) : confirmed;
  }

  /** Whether the slot has every commit since the last read. Someone may have moved it, or restored either side from a backup. */
  #canGoOn(): boolean {
    const { publication, position, started } = this.#state;
    if (!this.#slot?.isWhole || !this.#publication || publication !== this.#publication.identity) return false;
    const { confirmed, end } = this.#slot;
    if (!position) return true;
    // A slot lags if a worker died before it confirmed. After a restart, the server may instead have lost what was read.
    const lag = parseLsn(position) - parseLsn(confirmed);
    return (lag === 0n || (lag > 0n && started === this.#rights.started)) && parseLsn(position) <= parseLsn(end);
  }

  #factsOf({ table }: PostgresStream): string[] {
    if (!this.#canGoOn()) return [];
    const entries = entriesFor(this.#publication!, table).map((id) => `entry ${id}`);
    return [`slot ${this.#state.slot} ${table.oid}`, ...entries];
  }

  /** A url from the environment can change unseen. If the slot is here too, it is only another name for the server. */
  async #settleHere(): Promise<void> {
    if (!this.#slot && hasMoved(this.#source, this.#state)) await this.#source.leaveBehind(removalByHand(this.#state)!);
    this.#state = { ...this.#state, place: placeOf(this.#source) };
  }

  /** Makes Cupel's own publication hold just these tables, unless the user keeps one. */
  async #publish(tables: PostgresTable[]): Promise<void> {
    if (this.#source.spec.publication) {
      await dropPublication(this.#client, this.#state.ownPublication);
      this.#state = { ...this.#state, ownPublication: undefined };
      return;
    }
    if (!this.#publication) {
      await this.#remember({ ...this.#state, ownPublication: this.#newName() });
      await this.#client.execute(sql`CREATE PUBLICATION ${ident(this.#state.ownPublication!)}`);
      await this.#findPublication();
    }
    if (!this.#publication!.reportsAll) {
      await this.#client.execute(
        sql`ALTER PUBLICATION ${ident(this.#publication!.name)} SET (publish = 'insert, update, delete, truncate')`,
      );
      await this.#findPublication();
    }
    const isIn = (table: PostgresTable): boolean => hasEntry(this.#publication, table);
    await this.#alter(
      sql`ADD`,
      tables.filter((table) => !isIn(table)),
    );
    await this.#alter(
      sql`DROP`,
      this.#tables.filter((table) => isIn(table) && !tables.includes(table)),
    );
  }

  async #alter(action: Sql, tables: PostgresTable[]): Promise<void> {
    if (tables.length === 0) return;
    const list = join(tables.map((table) => sql`ONLY ${relationOf(table)}`));
    await this.#client.execute(sql`ALTER PUBLICATION ${ident(this.#publication!.name)} ${action} TABLE ${list}`);
    await this.#findPublication();
  }

  async #start(): Promise<void> {
    const { ownPublication, place, slot: old } = this.#state;
    const slot = this.#newName();
    await dropSlot(this.#client, old, this.#source.signal);
    await this.#remember({ ownPublication, place, slot, publication: this.#publication!.identity });
    await createSlot(this.#client, this.#source, slot);
    this.#slot = await findSlot(this.#client, slot);
  }

  async #stop(): Promise<void> {
    await dropSlot(this.#client, this.#state.slot, this.#source.signal);
    await dropPublication(this.#client, this.#state.ownPublication);
    [this.#state, this.#slot] = [{}, undefined];
  }

  async #findPublication(): Promise<void> {
    this.#publication = await findPublication(
      this.#client,
      this.#source.spec.publication ?? this.#state.ownPublication,
    );
  }

  #newName(): string {
    return `cupel_${this.#source.name.slice(0, 40)}_${randomBytes(5).toString('hex')}`;
  }

  #remember(state: LogState): Promise<void> {
    return this.#setUp(async () => void (this.#state = state));
  }

  /** Changes the source, unless this is a preview, and stores the state. */
  async #setUp(work: () => Promise<void>): Promise<void> {
    await this.#source.setUp(async () => {
      await work();
      return { address: '', streams: {}, ...this.#source.cursor, log: this.#state };
    });
  }
}
