import { namesIn } from '../../sql/analyze.ts';
import type { A_Indirection, FuncCall, Node, SubLink, WindowDef } from '../../sql/parser.ts';
import { merge, type Origin, type Role, suppliesValue, unresolved, usedAs } from './origins.ts';
import { type Field, findItem, findWholeRow, originsOf, pickField, resolveName, type Scope } from './scope.ts';

type Clauses = Pick<FuncCall, 'agg_filter' | 'agg_order' | 'agg_within_group' | 'over'>;

/** What an expression, or a list of them, depends on. */
export function traceExpression(tree: unknown, scope: Scope): Origin[] {
  if (!tree || typeof tree !== 'object') return [];
  const as = (role: Role, part: unknown): Origin[] => traceAs(role, part, scope);
  const node = tree as Node;

  if ('ColumnRef' in node) return noted(scope, resolveName(scope, namesIn(node.ColumnRef.fields ?? [])));
  if ('FuncCall' in node) return traceCall(node.FuncCall, scope);
  if ('SubLink' in node) return traceSubquery(node.SubLink, scope);
  if ('SelectStmt' in node) return traceSubquery({ subLinkType: 'ARRAY_SUBLINK', subselect: node }, scope);
  if ('A_Indirection' in node) return traceIndirection(node.A_Indirection, scope);
  if ('CollateClause' in node) return traceExpression(node.CollateClause.arg, scope);
  if ('GroupingFunc' in node) return as('group', node.GroupingFunc.args);
  if ('CaseWhen' in node) return merge(as('conditional', node.CaseWhen.expr), as('identity', node.CaseWhen.result));
  if ('CaseExpr' in node) {
    const { arg, args, defresult } = node.CaseExpr;
    return merge(as('conditional', arg), as('transformation', [args, defresult]));
  }
  if ('A_Expr' in node && node.A_Expr.kind === 'AEXPR_NULLIF')
    return merge(as('transformation', node.A_Expr.lexpr), as('conditional', node.A_Expr.rexpr));
  if ('JsonArrayAgg' in node || 'JsonObjectAgg' in node) {
    const { arg, constructor } = 'JsonArrayAgg' in node ? node.JsonArrayAgg : node.JsonObjectAgg;
    return merge(as('aggregation', arg), traceClauses(constructor ?? {}, scope));
  }
  // Operators, casts, arrays and all the rest compute their value from their parts.
  const parts = merge(...Object.values(tree).map((part) => traceExpression(part, scope)));
  return Array.isArray(tree) ? parts : usedAs('transformation', parts);
}

export function traceAs(role: Role, tree: unknown, scope: Scope): Origin[] {
  return usedAs(role, traceExpression(tree, scope));
}

/** Records that the query names these columns. */
export function noted(scope: Scope, origins: Origin[]): Origin[] {
  scope.tracing.named.push(origins);
  return origins;
}

/** The columns of a whole row such as `o` or `o.*`, if that is what `node` is. */
export function rowFields(node: Node | undefined, scope: Scope): Field[] | undefined {
  if (!node || !('ColumnRef' in node)) return undefined;
  const parts = namesIn(node.ColumnRef.fields ?? []);
  if (parts.at(-1) === '*') return findItem(scope, parts.slice(0, -1))?.fields;
  return parts.length === 1 ? findWholeRow(scope, parts[0]!)?.fields : undefined;
}

export function traceWindow(window: WindowDef | undefined, scope: Scope): Origin[] {
  if (!window) return [];
  const { name, refname, partitionClause, orderClause, startOffset, endOffset } = window;
  const base = scope.windows.find((other) => other !== window && other.name === (refname ?? name));
  return merge(
    traceAs('window', [partitionClause, orderClause, startOffset, endOffset], scope),
    traceWindow(base, scope),
  );
}

function traceCall(call: FuncCall, scope: Scope): Origin[] {
  const name = namesIn(call.funcname ?? []);
  const facts = scope.tracing.functions.get(name.at(-1)!);
  // The plain arguments of percentile_cont(0.5) WITHIN GROUP (…) are not what is aggregated.
  const aggregates = facts?.aggregate === true && !call.agg_within_group;
  const values = traceAs(aggregates ? 'aggregation' : 'transformation', call.args, scope);
  // count(*) and sum(1) take their value from the rows themselves.
  const counts = aggregates && (call.agg_star || call.args) && !values.some(({ role }) => suppliesValue(role));
  const counted = counts ? scope.rows.filter(({ role }) => role === 'rows') : [];
  const hidden = facts?.opaque ? unresolved(`What the function ${name.join('.')} itself reads is not known.`) : [];
  if (facts?.returnsSet) scope.rows = merge(scope.rows, usedAs('rows', merge(values, hidden)));
  return merge(
    values,
    counted.map((origin): Origin => ({ ...origin, role: 'aggregation' })),
    traceClauses(call, scope),
    hidden,
  );
}

function traceClauses({ agg_filter, agg_order, agg_within_group, over }: Clauses, scope: Scope): Origin[] {
  return merge(
    traceAs(agg_within_group ? 'aggregation' : 'sort', agg_order, scope),
    traceAs('filter', agg_filter, scope),
    traceWindow(over, scope),
  );
}

/** What picks a subquery's rows has a say in this one value, not in the rows of the query around it. */
function traceSubquery({ subLinkType, subselect, testexpr }: SubLink, scope: Scope): Origin[] {
  if (!subselect || !('SelectStmt' in subselect)) return unresolved('This kind of subquery is not understood.');
  const { fields, rows } = scope.tracing.select(subselect.SelectStmt, scope);
  if (subLinkType === 'EXISTS_SUBLINK') return rows;
  const role =
    subLinkType === 'EXPR_SUBLINK' ? 'identity' : subLinkType === 'ARRAY_SUBLINK' ? 'aggregation' : 'transformation';
  return merge(traceAs('transformation', testexpr, scope), usedAs(role, originsOf(fields)), rows);
}

/** `(o).price` is one column. Any other field or element is computed from the whole value. */
function traceIndirection({ arg, indirection = [] }: A_Indirection, scope: Scope): Origin[] {
  const [first, ...others] = indirection;
  const fields = rowFields(arg, scope);
  const picks = fields && first && 'String' in first;
  const base = picks ? noted(scope, pickField(fields, first.String.sval!)) : traceExpression(arg, scope);
  if (picks && others.length === 0) return base;
  return merge(usedAs('transformation', base), traceAs('conditional', indirection, scope));
}
