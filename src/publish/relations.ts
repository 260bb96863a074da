// The statements that bring one published table or view up to date.
import type { ChangeSet } from '../build/changes/change-set.ts';
import { ANY_JOIN, isFewOf, ONLY_LOOKUPS } from '../build/changes/lookups.ts';
import { addPrimaryKey } from '../build/quality/keys.ts';
import type { Workspace } from '../build/workspace.ts';
import { commentsOf, type Shape } from '../plan/published.ts';
import { CupelError } from '../platform/errors.ts';
import { execute, select, type Session, write } from '../postgres/connection.ts';
import { splitName } from '../sql/naming.ts';
import { columnList, EMPTY, ident, join, matching, raw, relation, type Sql, sql } from '../sql/sql.ts';
import { dropConstraint } from './constraints.ts';
import { buildIndex, explainTooLong } from './long-entries.ts';

/** The keyword for each kind of relation. */
export const KIND: Record<Shape['kind'], Sql> = { table: sql`TABLE`, view: sql`VIEW` };

export function moveIn(workspace: Workspace, node: string): Sql {
  return sql`ALTER TABLE ${relation(workspace.pathTo(node))} SET SCHEMA ${ident(splitName(node).schema)}`;
}

export function alterColumns({ node, shape }: ChangeSet): Sql[] {
  const actions = [
    ...shape.added.map(({ name, type }) => sql`ADD ${ident(name)} ${raw(type)}`),
    ...shape.dropped.map((name) => sql`DROP ${ident(name)}`),
    ...shape.retyped.map(
      ({ name, type, widened }) => sql`ALTER ${ident(name)} TYPE ${raw(type)} ${widened ? EMPTY : sql`USING NULL`}`,
    ),
  ];
  return actions.length > 0 ? [sql`ALTER TABLE ${relation(node)} ${join(actions)}`] : [];
}

/** Writes the changed rows into the published table, which has `rows` rows, and already its new columns. */
export async function applyRows(session: Session, changes: ChangeSet, rows: number): Promise<void> {
  const { node, key, filenode } = changes;
  const [published, table, columns] = [relation(node), relation(changes.table), columnList(changes.columns)];
  const sameKey = matching('_old', key, '_new');
  const statements: [expected: number, statement: Sql][] = [
    [
      changes.deleted,
      key.length > 0
        ? sql`DELETE FROM ${published} _old USING ${table} _new WHERE _new._change = 'delete' AND ${sameKey}`
        : sql`DELETE FROM ${published} WHERE ctid = ANY(ARRAY(SELECT _place FROM ${table} WHERE _change = 'delete'))
            AND pg_relation_filenode(tableoid) = ${filenode}`,
    ],
    [
      changes.updated,
      sql`UPDATE ${published} _old SET (${columns}) = ROW(${columnList(changes.columns, sql`_new`)})
        FROM ${table} _new WHERE _new._change = 'update' AND ${sameKey}`,
    ],
    [
      changes.inserted,
      sql`INSERT INTO ${published} (${columns}) SELECT ${columns} FROM ${table} WHERE _change = 'insert'`,
    ],
  ];
  const sought = changes.deleted + changes.updated;
  const looksUp = key.length > 0 && sought > 0 && isFewOf(sought, rows);
  if (looksUp) await execute(session, ONLY_LOOKUPS);
  for (const [expected, statement] of statements) {
    if (expected > 0 && (await write(session, statement).catch(explainTooLong(node))) !== expected) {
      throw new CupelError('table_busy', `Something else changed ${node} during the run, so nothing was published.`);
    }
  }
  if (looksUp) await execute(session, ANY_JOIN);
}

/** Replaces every row and the key, in place, so that the table's grants, indexes and views stay. */
export async function rewriteTable(session: Session, changes: ChangeSet, oldKey: string[]): Promise<void> {
  const { node, key } = changes;
  const [table, columns] = [relation(node), columnList(changes.columns)];
  const primaryKeys = await select<{ name: string }>(
    session,
    sql`SELECT conname AS name FROM pg_constraint WHERE conrelid = ${table.inlined()}::regclass AND contype = 'p'`,
  );
  await execute(
    session,
    ...primaryKeys.map(({ name }) => dropConstraint(node, name)),
    ...oldKey.map((column) => sql`ALTER TABLE ${table} ALTER ${ident(column)} DROP NOT NULL`),
    sql`DELETE FROM ${table}`,
    ...alterColumns(changes),
    sql`INSERT INTO ${table} (${columns}) SELECT ${columns} FROM ${relation(changes.table)}`,
  ).catch(explainTooLong(node));
  if (key.length > 0) await buildIndex(session, node, addPrimaryKey(node, key));
}

/** Replacing a view locks it, so a view whose SQL and columns are the same is left alone. */
export function defineView(node: string, before: Shape | undefined, after: Shape): Sql[] {
  const isSame = before !== undefined && before.sql === after.sql && before.columns.length === after.columns.length;
  return isSame ? [] : [sql`CREATE OR REPLACE VIEW ${relation(node)} AS ${raw(after.sql!)}`];
}

/** Sets only the comments that differ from those `before`, so that one of a user's own stays. */
export function setComments(node: string, before: Shape | undefined, after: Shape): Sql[] {
  const old = before && commentsOf(before);
  const columns = [...commentsOf(after)].filter(([name, comment]) => comment !== old?.get(name));
  const own = sql`COMMENT ON ${KIND[after.kind]} ${relation(node)} IS ${after.comment}`;
  return [
    ...(after.comment === before?.comment ? [] : [own]),
    ...columns.map(([name, comment]) => sql`COMMENT ON COLUMN ${relation(node)}.${ident(name)} IS ${comment}`),
  ];
}
