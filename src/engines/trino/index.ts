import { CupelError } from '../../platform/errors.ts';
import { pause } from '../../platform/retry.ts';
import { count } from '../../platform/wording.ts';
import { qualified, raw, type Sql, sql } from '../../sql/sql.ts';
import { type Connection, type EngineKind, selectRow, selectRows } from '../engine.ts';
import { type Reply, repliesTo } from './protocol.ts';
import { TrinoSpec, validate } from './settings.ts';
import { typeName } from './types.ts';
import { analyzeExpression, analyzeQuery, withInputs } from './user-sql.ts';
import {
  asStored,
  asText,
  declaredType,
  exactCast,
  fail,
  fromText,
  jsonList,
  postgresType,
  storedType,
  summable,
  withValue,
  wordList,
} from './values.ts';

/** The least that a catalog allows by default. */
const SNAPSHOT_DAYS = '7d';

export const trino: EngineKind<TrinoSpec> = {
  schema: TrinoSpec,
  validate,
  dialect: {
    asStored,
    asText,
    declaredType,
    exactCast,
    fail,
    fromText,
    jsonList,
    postgresType,
    storedType,
    summable,
    withValue,
    wordList,
    analyzeQuery,
    analyzeExpression,
    withInputs,
    atSnapshot: (table, snapshot) => sql`${qualified(table)} FOR VERSION AS OF ${BigInt(snapshot)}`,
  },
  namespaceOf({ url }) {
    const origin = url.includes('${secret:') ? null : URL.parse(url);
    return origin
      ? `trino://${origin.hostname}:${origin.port || (origin.protocol === 'https:' ? 443 : 80)}`
      : undefined;
  },
  connect,
};

function toTrino(statement: Sql): string {
  return statement.render(({ value }) => {
    if (typeof value === 'string') return `'${value.replaceAll("'", "''")}'`;
    if (typeof value === 'bigint' || typeof value === 'boolean' || Number.isFinite(value)) return String(value);
    throw new TypeError('A value in a statement for Trino must be text, a number or a boolean.');
  });
}

function connect(spec: TrinoSpec, { signal, label }: Parameters<EngineKind['connect']>[1]): Connection {
  const source = label ? `cupel ${label}` : 'cupel';
  const run = (statement: Sql): AsyncGenerator<Reply> => repliesTo(spec, toTrino(statement), source, signal);
  const lastOf = async <Field extends keyof Reply>(statement: Sql, field: Field): Promise<Reply[Field]> => {
    let last: Reply[Field] | undefined;
    for await (const reply of run(statement)) last = reply[field] ?? last;
    return last;
  };
  const connection: Connection = {
    async *pages(query) {
      for await (const { data } of run(query)) if (data) yield data;
    },
    write: async (statement) => (await lastOf(statement, 'updateCount')) ?? 0,
    async columnsOf(query) {
      const columns = await lastOf(sql`SELECT * FROM (${query}) LIMIT 0`, 'columns');
      return columns!.map(({ name, typeSignature }) => ({ name: name.toLowerCase(), type: typeName(typeSignature) }));
    },
    async snapshotOf([catalog, schema, name]) {
      const references = qualified([catalog!, schema!, `${name}$refs`]);
      const query = sql`SELECT CAST(snapshot_id AS varchar) FROM ${references} WHERE name = 'main'`;
      // Only an Iceberg table has this table beside it, and each other connector says so in its own way.
      const rows = await selectRows<[string]>(connection, query).catch((error: unknown) =>
        error instanceof CupelError && !error.isTransient && !signal?.aborted ? [] : Promise.reject(error),
      );
      return rows[0]?.[0];
    },
    async stopOthers() {
      const plain = connect(spec, { signal });
      const running = sql`SELECT query_id FROM system.runtime.queries
        WHERE source = ${source} AND state NOT IN ('FINISHED', 'FAILED')`;
      for (let ids; (ids = await selectRows<[string]>(plain, running)).length > 0; await pause(100, signal)) {
        for (const [id] of ids) {
          const kill = sql`CALL system.runtime.kill_query(query_id => ${id}, message => 'Its run was interrupted')`;
          // It may have ended meanwhile. One that may not be killed is waited for.
          await plain.write(kill).catch(() => pause(1000, signal));
        }
      }
    },
    async compact(table) {
      await connection.write(sql`ALTER TABLE ${table} EXECUTE optimize`);
      for (const chore of ['expire_snapshots', 'remove_orphan_files'])
        await connection.write(
          sql`ALTER TABLE ${table} EXECUTE ${raw(chore)}(retention_threshold => ${SNAPSHOT_DAYS})`,
        );
    },
    async describe() {
      const nodes = sql`SELECT version(), count(*) FROM system.runtime.nodes WHERE state = 'active'`;
      const [version, amount] = await selectRow<[string, number]>(connection, nodes);
      return `Trino ${version} with ${count(amount, 'node')}`;
    },
  };
  return connection;
}
