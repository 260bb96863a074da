// Ways to send a statement that need more of Postgres's protocol than `select` and `execute` use.
import pg from 'pg';
import { type CopyStreamQuery, from } from 'pg-copy-streams';
import { CopyOut } from '../platform/copy-out.ts';
import type { Sql } from '../sql/sql.ts';
import type { Session } from './connection.ts';

/** Starts a `COPY … FROM STDIN`. The session can do nothing else until the stream has ended. */
export function copyIn(session: Session, statement: Sql): CopyStreamQuery {
  return session.query(from(statement.inlined(), { highWaterMark: 1 << 20 }));
}

/** Starts a `COPY … TO STDOUT`. The session can do nothing else until the stream has been read to its end or destroyed. */
export function copyOut(session: Session, statement: Sql): CopyOut {
  return session.query(new CopyOut(statement.inlined()));
}

/** Runs the result of `Sql.bound()` as a prepared statement. On one connection, a `name` must always have one text. */
export function selectPrepared<Row extends pg.QueryResultRow>(
  on: pg.Pool | Session,
  name: string,
  { text, values }: ReturnType<Sql['bound']>,
): Promise<Row[]> {
  if (on instanceof pg.Pool) return on.query<Row>({ name, text, values }).then(({ rows }) => rows);
  // Given an object of settings, pg would spend longer on copying it than on sending the query.
  return new Promise((resolve, reject) => {
    const query = new pg.Query<Row>(text, values, (error, result) => (error ? reject(error) : resolve(result.rows)));
    (on as Session).query(Object.assign(query, { name }));
  });
}

/** Runs whatever an operator typed. Values stay as Postgres prints them, so none is rounded or changes time zone. */
export async function runAsTyped(session: Session, text: string): Promise<pg.QueryArrayResult<(string | null)[]>[]> {
  return [await session.query({ text, rowMode: 'array', types: { getTypeParser: () => String } })].flat();
}

/** A query's columns. The query is parsed but not planned, since even the planner calls functions. */
export function describeQuery(session: Session, query: Sql): Promise<pg.FieldDef[]> {
  return new Promise((resolve, reject) => {
    let columns: pg.FieldDef[] = [];
    session.query({
      submit(connection: pg.Connection) {
        connection.parse({ name: '', text: query.inlined(), types: [] }, true);
        connection.describe({ type: 'S', name: '' }, true);
        connection.sync();
      },
      handleRowDescription: ({ fields }: { fields: pg.FieldDef[] }) => void (columns = fields),
      handleError: reject,
      handleReadyForQuery: () => resolve(columns),
    });
  });
}
