// A correlated subquery searches its table once for each outer row. Without an index, each search reads the whole table.
import type { GraphNode, ModelNode } from '../definitions/nodes.ts';
import { execute, lockUntilCommit, select, type Session } from '../postgres/connection.ts';
import { columnList, ident, relation, type Sql, sql } from '../sql/sql.ts';
import { nodesIn } from '../sql/tree.ts';
import type { BuildContext } from './candidate.ts';
import { isSameShape } from './changes/shape-change.ts';
import { indexesOf } from './quality/keys.ts';

/** Before a model's own SQL is run, gives the candidates that it may search the indexes that they will be published with. */
export async function indexInputs({ session, workspace, inputs }: BuildContext, model: ModelNode): Promise<void> {
  const views = [...inputs.values()].flatMap(({ node, isView }) => (isView ? [node] : []));
  const isSearched = [model, ...views].some(maySearch);
  for (const { node, table, changes, isView, remote } of inputs.values()) {
    if (isView || remote || table !== workspace.pathTo(node.id)) continue;
    if (changes && (await isStoredAsView(session, table))) await copyIndexes(session, node.id, changes.table);
    else if (isSearched) {
      await createIndexes(session, table, [...indexesOf(node, table).values()]);
      if (changes && isSameShape(changes.shape)) await copyIndexes(session, node.id, table);
    }
  }
}

function maySearch(node: GraphNode): boolean {
  if (node.layer !== 'gold') return false;
  const subqueries = nodesIn(node.query.statement).filter(
    (part) => 'SubLink' in part || ('RangeSubselect' in part && part.RangeSubselect.lateral),
  );
  return nodesIn(subqueries).some((part) => 'whereClause' in part || 'JoinExpr' in part);
}

async function isStoredAsView(session: Session, candidate: string): Promise<boolean> {
  const view = sql`SELECT FROM pg_class WHERE oid = ${relation(candidate).inlined()}::regclass AND relkind = 'v'`;
  return (await select(session, view)).length > 0;
}

/** Gives `table` those ordinary indexes of the published `node` that it lacks. */
export async function copyIndexes(session: Session, node: string, table: string): Promise<void> {
  const indexesOn = (name: string): Sql => sql`SELECT indexrelid AS oid,
      ARRAY(SELECT attname::text FROM unnest(indkey[:indnkeyatts - 1]) WITH ORDINALITY own(attnum, n)
        JOIN pg_attribute USING (attnum) WHERE attrelid = indrelid ORDER BY n) AS columns
    FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid JOIN pg_am ON pg_am.oid = relam
    WHERE indrelid = ${relation(name).inlined()}::regclass AND amname = 'btree' AND indexprs IS NULL AND indpred IS NULL`;
  const indexes = await select<{ oid: number; columns: string[] }>(
    session,
    sql`SELECT * FROM (${indexesOn(node)}) published WHERE columns NOT IN (SELECT columns FROM (${indexesOn(table)}) present)`,
  );
  const statements = indexes.map(
    ({ oid, columns }) =>
      sql`CREATE INDEX IF NOT EXISTS ${ident(`_copy_${oid}`)} ON ${relation(table)} (${columnList(columns)})`,
  );
  await createIndexes(session, table, statements);
}

/** Several steps may want the same index at once. */
export async function createIndexes(session: Session, table: string, statements: Sql[]): Promise<void> {
  if (statements.length > 0) await execute(session, lockUntilCommit(table), ...statements);
}
