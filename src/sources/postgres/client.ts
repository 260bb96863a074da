import { type NetConnectOpts, Socket } from 'node:net';
import pg from 'pg';
import { timerOf } from '../../definitions/duration.ts';
import { CopyOut } from '../../platform/copy-out.ts';
import { codeOf, CupelError, messageOf } from '../../platform/errors.ts';
import { json, type Sql, sql } from '../../sql/sql.ts';
import type { DatabaseSource } from '../database/dialect.ts';
import type { Route } from '../database/route.ts';
import { timeoutOf } from '../database/settings.ts';

const CONNECT_MS = 10_000;
/** So that the server's own time limit, whose error says more, comes first. */
const GRACE_MS = 1000;
/** A lost connection or race, a lack of resources, a slot in use, or a shutdown. */
const TRANSIENT = /^(08|40|53|55006|55P03|57)/;
const CERTIFICATE = /CERT|UNABLE_TO_(VERIFY|GET_ISSUER)/;
const ADVICE: [cause: RegExp, advice: string][] = [
  [/ALTNAME/, 'Use a host name that the certificate has.'],
  [CERTIFICATE, "Give its authority's certificate as `tls_ca`."],
  [/no encryption|SSL required/, 'Add sslmode=require to its url if the server asks for TLS.'],
  [/^28P01/, 'Check the user and the password in its url.'],
  [/row-level security/, 'Its policies would hide rows, so the user needs BYPASSRLS.'],
  [/statement timeout|lock timeout/, "If it needs longer, raise the source's `timeout`."],
];

/** No default of the server or the role may change how a value is spelled, hide rows, or end a long read. */
const SETTINGS = {
  TimeZone: 'UTC',
  DateStyle: 'ISO, YMD',
  IntervalStyle: 'postgres',
  extra_float_digits: '3',
  bytea_output: 'hex',
  standard_conforming_strings: 'on',
  row_security: 'off',
  quote_all_identifiers: 'off',
  jit: 'off',
  // Rows then come in the same order each time, by which a table that has not changed is recognised.
  synchronize_seqscans: 'off',
  max_parallel_workers_per_gather: '0',
  statement_timeout: '0',
  idle_in_transaction_session_timeout: '0',
  idle_session_timeout: '0',
  transaction_timeout: '0',
};

/** One connection to a source. Its errors are `CupelError`s, and it never waits longer than the source's timeout. */
export class Client {
  readonly #source: DatabaseSource;
  readonly #route: Route;
  readonly #socket = new Socket();
  readonly #client: pg.Client;
  readonly #stop = (): void => void this.#socket.destroy(new Error('the read was stopped'));

  constructor(source: DatabaseSource, route: Route) {
    const { socket, tls, user, password, database, parameters } = route;
    this.#source = source;
    this.#route = route;
    const dial = this.#socket.connect.bind(this.#socket) as (options: NetConnectOpts) => Socket;
    this.#client = new pg.Client({
      host: socket.host,
      port: socket.port,
      // pg has no setting for `lookup`.
      stream: () => Object.assign(this.#socket, { connect: () => dial(socket) }),
      ssl: tls,
      user,
      // As a function, or pg would send this machine's PGPASSWORD or .pgpass in place of an empty one.
      password: () => password,
      database,
      options: parameters.get('options') ?? undefined,
      enableChannelBinding: parameters.get('channel_binding') === 'require',
      application_name: 'cupel source',
      keepAlive: true,
    });
    // The running query is rejected with the same error.
    this.#client.on('error', () => undefined);
  }

  async open(settings: Record<string, string> = {}): Promise<void> {
    const { signal, spec } = this.#source;
    signal.throwIfAborted();
    signal.addEventListener('abort', this.#stop);
    await this.#await(this.#client.connect(), CONNECT_MS);
    const all = { ...SETTINGS, lock_timeout: String(timerOf(timeoutOf(spec))), ...settings };
    // Older servers lack some of them.
    await this.select(
      sql`SELECT set_config(key, value, false) FROM jsonb_each_text(${json(all)}) WHERE current_setting(key, true) IS NOT NULL`,
    );
  }

  async close(): Promise<void> {
    this.#source.signal.removeEventListener('abort', this.#stop);
    // Saying goodbye keeps the server's log clean, but a stalled server must not be waited for.
    await this.#await(this.#client.end(), GRACE_MS).catch(() => undefined);
    this.#socket.destroy();
  }

  async select<Row extends pg.QueryResultRow>(query: Sql): Promise<Row[]> {
    const { text, values } = query.bound();
    return (await this.#await(this.#client.query<Row>(text, values))).rows;
  }

  async selectOne<Row extends pg.QueryResultRow>(query: Sql): Promise<Row> {
    return (await this.select<Row>(query))[0]!;
  }

  async execute(statements: Sql): Promise<void> {
    await this.#await(this.#client.query(statements.inlined()));
  }

  /** The rows of a query in COPY's binary format, cut anywhere. Unless they are read to the end, the connection is lost. */
  async *copy(query: Sql): AsyncGenerator<Buffer> {
    const statement = sql`COPY (${query}) TO STDOUT (FORMAT binary)`.inlined();
    const chunks: AsyncIterator<Buffer> = this.#client.query(new CopyOut(statement))[Symbol.asyncIterator]();
    for (let next; !(next = await this.#await(chunks.next())).done;) yield next.value;
  }

  async #await<Result>(work: Promise<Result>, limitMs?: number): Promise<Result> {
    const { signal, spec } = this.#source;
    const timeout = timeoutOf(spec);
    const silence = limitMs ? 'it did not answer' : `it was silent for ${timeout}, which is the source's timeout`;
    const timer = setTimeout(
      () => this.#socket.destroy(new Error(silence)),
      limitMs ?? Math.min(timerOf(timeout) + GRACE_MS, 2 ** 31 - 1),
    );
    try {
      return await work;
    } catch (error) {
      signal.throwIfAborted();
      throw explain(error, this.#route);
    } finally {
      clearTimeout(timer);
    }
  }
}

function explain(error: unknown, { address }: Route): CupelError {
  if (error instanceof CupelError) return error;
  const [code, message] = [codeOf(error) ?? '', messageOf(error).replace(/\.?$/, '.')];
  const [, advice] = ADVICE.find(([cause]) => cause.test(`${code} ${message}`)) ?? [];
  const isRefusal =
    error instanceof pg.DatabaseError
      ? !TRANSIENT.test(code)
      : CERTIFICATE.test(code) || /SASL|support SSL/.test(message);
  const text = `Postgres at ${address} ${isRefusal ? 'refused' : 'cannot be read just now'}: ${message} ${advice ?? ''}`;
  return new CupelError(isRefusal ? 'source_refused' : 'source_unavailable', text.trim(), { cause: error });
}
