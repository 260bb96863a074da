import { sum } from '../../platform/collections.ts';
import { namesIn } from '../../sql/analyze.ts';
import type { CommonTableExpr, SelectStmt } from '../../sql/parser.ts';
import { unknownRelation } from './from.ts';
import { merge, usedAs } from './origins.ts';
import { type Field, pickField, type Relation, renamed, type Scope } from './scope.ts';

/** `scope` with the queries of a WITH clause in it. Each is traced once, however often it is read. */
export function withCtes({ withClause }: SelectStmt, scope: Scope): Scope {
  if (!withClause) return scope;
  const ctes = new Map(scope.ctes);
  const own = (withClause.ctes ?? []).flatMap((node) => ('CommonTableExpr' in node ? [node.CommonTableExpr] : []));
  for (const cte of own) {
    // With RECURSIVE each sees all the others, and otherwise only those before it.
    const visible = withClause.recursive ? ctes : new Map(ctes);
    let traced: Relation | undefined;
    ctes.set(cte.ctename!, () => (traced ??= traceCte(cte, { ...scope, ctes: visible }, withClause.recursive)));
  }
  // One that is never read still names columns.
  for (const cte of own) ctes.get(cte.ctename!)!();
  return { ...scope, ctes };
}

function traceCte(cte: CommonTableExpr, scope: Scope, recursive = false): Relation {
  if (!cte.ctequery || !('SelectStmt' in cte.ctequery)) return unknownRelation(`${cte.ctename} is not a SELECT.`);
  const query = cte.ctequery.SelectStmt;
  const trace = (statement: SelectStmt, self?: Relation): Relation => {
    const ctes = self ? new Map(scope.ctes).set(cte.ctename!, () => self) : scope.ctes;
    const { fields, rows } = scope.tracing.select(statement, { ...scope, ctes });
    return withBookkeeping(cte, { fields: renamed(fields, namesIn(cte.aliascolnames ?? [])), rows });
  };
  if (!recursive || query.op !== 'SETOP_UNION') return trace(query);

  // The left side never reads the CTE. Each turn after it can carry a value one column further, until one adds nothing.
  let known = trace({ ...query, rarg: query.larg });
  for (;;) {
    const next = trace(query, known);
    if (sizeOf(next) <= sizeOf(known)) return next;
    known = next;
  }
}

/** The columns that SEARCH and CYCLE add. */
function withBookkeeping(
  { search_clause: search, cycle_clause: cycle }: CommonTableExpr,
  relation: Relation,
): Relation {
  const over = (name: string | undefined, columns: string[]): Field => ({
    name: name!,
    origins: usedAs('transformation', merge(...columns.map((column) => pickField(relation.fields, column)))),
  });
  const order = search ? [over(search.search_seq_column, namesIn(search.search_col_list ?? []))] : [];
  const marks = cycle
    ? [cycle.cycle_mark_column, cycle.cycle_path_column].map((name) => over(name, namesIn(cycle.cycle_col_list ?? [])))
    : [];
  return {
    fields: [...relation.fields, ...order, ...marks],
    rows: merge(relation.rows, usedAs('filter', marks[0]?.origins ?? [])),
  };
}

function sizeOf({ fields, rows }: Relation): number {
  return rows.length + sum(fields.map(({ origins }) => origins.length));
}
