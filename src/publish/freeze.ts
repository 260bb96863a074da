// A REPEATABLE READ transaction sees only the rows that were committed before it began, but it always reads a table's
// current file. So a table that is new, or that Postgres has rewritten, reads as empty to it. Frozen rows are visible
// to every transaction, and only COPY into a table that was just emptied can write them.
import { writeTemporary } from '../platform/temporary-file.ts';
import { BinaryCopy, FRAME } from '../postgres/binary-copy.ts';
import { execute, PROCESS_PREFIX, select, selectOne, type Session } from '../postgres/connection.ts';
import { copyOut } from '../postgres/protocol.ts';
import { columnList, join, raw, relation, sql } from '../sql/sql.ts';

const CHUNK_BYTES = 1 << 20;
const OPEN_SNAPSHOTS = sql`pg_stat_activity WHERE datname = current_database() AND backend_xmin IS NOT NULL
  AND usesysid IS NOT NULL AND NOT starts_with(application_name, ${PROCESS_PREFIX}) AND pid <> pg_backend_pid()`;

/** Whether anyone but Cupel has a snapshot, and so might not see what has been committed up to now. */
export async function hasOpenSnapshots(session: Session): Promise<boolean> {
  return (await select(session, sql`SELECT FROM ${OPEN_SNAPSHOTS} LIMIT 1`)).length > 0;
}

/** The tables among `nodes` whose last publish the oldest open snapshot may not see. Nothing if no snapshot is open. */
export async function unseenTables(session: Session, nodes: string[]): Promise<string[] | undefined> {
  // Within a transaction, Postgres would answer from a cached copy of pg_stat_activity.
  await execute(session, sql`SELECT pg_stat_clear_snapshot()`);
  const [found] = await select<{ tables: string[] }>(
    session,
    sql`SELECT ARRAY(SELECT node FROM cupel.publications
         WHERE node = ANY(${nodes}) AND shape ->> 'kind' = 'table' AND age(xmin) <= oldest) AS tables
     FROM (SELECT max(age(backend_xmin)) AS oldest FROM ${OPEN_SNAPSHOTS}) snapshots WHERE oldest IS NOT NULL`,
  );
  return found?.tables;
}

/** Writes the tables' rows again, frozen. Call it inside a transaction, after the last change to them. */
export async function freezeRows(session: Session, tables: string[]): Promise<void> {
  if (tables.length === 0) return;
  await execute(session, sql`LOCK ${join(tables.map((table) => sql`ONLY ${relation(table)}`))}`);
  const oids = sql`${tables.map((table) => relation(table).inlined())}::regclass[]::oid[]`;
  // A table that a foreign key refers to cannot be truncated, and triggers would take the copied rows for new ones.
  const suspended = await select<{ suspend: string; resume: string }>(
    session,
    sql`SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) AS suspend,
       format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid)) AS resume
     FROM pg_constraint WHERE contype = 'f' AND conparentid = 0 AND ARRAY[conrelid, confrelid] && ${oids}
     UNION ALL SELECT format('ALTER TABLE %s DISABLE TRIGGER %I', tgrelid::regclass, tgname),
       format('ALTER TABLE %s ENABLE %s TRIGGER %I', tgrelid::regclass, CASE tgenabled WHEN 'A' THEN 'ALWAYS' END, tgname)
     FROM pg_trigger WHERE tgrelid = ANY(${oids}) AND NOT tgisinternal AND tgenabled IN ('O', 'A')`,
  );
  await execute(session, ...suspended.map(({ suspend }) => raw(suspend)));
  for (const table of tables) await copyBack(session, table);
  await execute(session, ...suspended.map(({ resume }) => raw(resume)));
}

/** One connection cannot copy out and in at once, so the rows wait in a temporary file. */
async function copyBack(session: Session, table: string): Promise<void> {
  const { columns } = await selectOne<{ columns: string[] }>(
    session,
    sql`SELECT array_agg(attname::text ORDER BY attnum) AS columns FROM pg_attribute
     WHERE attrelid = ${relation(table).inlined()}::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''`,
  );
  const out = copyOut(session, sql`COPY ${relation(table)} (${columnList(columns)}) TO STDOUT (FORMAT binary)`);
  const { handle, size } = await writeTemporary(out).finally(() => out.destroy());
  try {
    await execute(session, sql`TRUNCATE ONLY ${relation(table)}`);
    const copy = new BinaryCopy(session, table, columns, true);
    try {
      for (let at = FRAME.header, end = size - FRAME.trailer; at < end;) {
        const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, end - at));
        const { bytesRead } = await handle.read(chunk, 0, chunk.length, at);
        if (bytesRead === 0) throw new Error(`The temporary copy of ${table} was cut short.`);
        await copy.write(chunk.subarray(0, bytesRead));
        at += bytesRead;
      }
    } catch (error) {
      await copy.abort();
      throw error;
    }
    await copy.end();
  } finally {
    await handle.close();
  }
}
