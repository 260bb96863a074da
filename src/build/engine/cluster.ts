import { randomBytes } from 'node:crypto';
import { withSecrets } from '../../catalog/definitions.ts';
import { type Definitions, notDefined } from '../../definitions/definitions.ts';
import { type EngineSpec, STORE_SCHEMA } from '../../definitions/engine.ts';
import type { Connection, Dialect } from '../../engines/engine.ts';
import { engineKindOf } from '../../engines/registry.ts';
import { remembered } from '../../platform/collections.ts';
import { codeOf } from '../../platform/errors.ts';
import type { Database } from '../../postgres/database.ts';
import { qualified, raw, relation, type Sql, sql } from '../../sql/sql.ts';

export interface ClusterOptions {
  signal?: AbortSignal | undefined;
  /** Throws if another worker may have taken over. It is called before anything is written to a published table. */
  confirm?: () => Promise<void>;
}

/** A table or view that Cupel makes on an engine. `name` is catalog.schema.table. */
export interface EngineObject {
  name: string;
  kind: string;
  node: string;
  environment?: string | null;
}

/** The engines that are defined, for the length of one piece of work. */
export class Clusters {
  readonly database: Database;
  readonly #engines: Definitions['engine'];
  readonly #options: ClusterOptions;
  readonly #clusters = new Map<string, Cluster>();

  constructor(database: Database, { engine }: Pick<Definitions, 'engine'>, options: ClusterOptions = {}) {
    this.database = database;
    this.#engines = engine;
    this.#options = options;
  }

  get names(): string[] {
    return [...this.#engines.keys()];
  }

  get(name: string): Cluster {
    const spec = this.#engines.get(name)?.spec;
    if (!spec) throw notDefined('engine', name, this.names);
    return remembered(this.#clusters, name, () => new Cluster(this.database, name, spec, this.#options));
  }
}

/** One engine. Whatever it makes is listed in cupel.engine_objects first, so that any worker can clear up after a crash. */
export class Cluster {
  readonly database: Database;
  readonly name: string;
  readonly spec: EngineSpec;
  readonly dialect: Dialect;
  readonly confirm: () => Promise<void>;
  readonly #signal: AbortSignal | undefined;
  #filled: Promise<EngineSpec> | undefined;

  constructor(database: Database, name: string, spec: EngineSpec, { signal, confirm }: ClusterOptions = {}) {
    this.database = database;
    this.name = name;
    this.spec = spec;
    this.dialect = engineKindOf(spec).dialect;
    this.confirm = confirm ?? (() => Promise.resolve());
    this.#signal = signal;
  }

  /** Give the `node` only while its lock is held: the lock's next holder stops all queries that were sent for it. */
  async connect(node?: string): Promise<Connection> {
    const spec = await (this.#filled ??= withSecrets(this.database, this.spec));
    const label = node && `${spec.catalog}.${node}`;
    return engineKindOf(spec).connect(spec, { signal: this.#signal, label });
  }

  /** Stores a query's rows in a new table, which `tidy` drops unless the node is published from it. */
  async createTable(node: string, query: Sql): Promise<{ table: string; rows: number }> {
    const name = `${this.spec.catalog}.${STORE_SCHEMA}.${node.replace('.', '_')}_${randomBytes(6).toString('hex')}`;
    const rows = await this.create({ name, kind: 'table', node }, sql`CREATE TABLE ${relation(name)} AS ${query}`);
    return { table: name, rows };
  }

  /** Runs the statement that makes an object. Its schema is made only if it is missing, which takes more rights. */
  async create(object: EngineObject, statement: Sql): Promise<number> {
    await this.database.catalog.engineObject.createMany({
      data: [{ ...object, engine: this.name }],
      skipDuplicates: true,
    });
    const connection = await this.connect(object.node);
    try {
      return await connection.write(statement);
    } catch (error) {
      if (codeOf(error) !== 'not_found') throw error;
      const schema = sql`CREATE SCHEMA IF NOT EXISTS ${qualified(object.name.split('.').slice(0, 2))}`;
      // The first try fails if another build makes it at the same moment.
      await connection.write(schema).catch(() => connection.write(schema));
      return connection.write(statement);
    }
  }

  async drop({ name, kind }: EngineObject): Promise<void> {
    const connection = await this.connect();
    await connection.write(sql`DROP ${raw(kind === 'view' ? 'VIEW' : 'TABLE')} IF EXISTS ${relation(name)}`);
    await this.database.catalog.engineObject.deleteMany({ where: { engine: this.name, name } });
  }
}
