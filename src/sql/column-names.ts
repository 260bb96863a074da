import { namesIn } from './analyze.ts';
import type { Node, SelectStmt } from './parser.ts';

/** Expressions that Postgres names after their keyword. */
const KEYWORDS: Record<string, string> = {
  A_ArrayExpr: 'array',
  RowExpr: 'row',
  CoalesceExpr: 'coalesce',
  GroupingFunc: 'grouping',
  XmlSerialize: 'xmlserialize',
  JsonParseExpr: 'json',
  JsonScalarExpr: 'json_scalar',
  JsonSerializeExpr: 'json_serialize',
  JsonObjectConstructor: 'json_object',
  JsonArrayConstructor: 'json_array',
  JsonArrayQueryConstructor: 'json_array',
  JsonObjectAgg: 'json_objectagg',
  JsonArrayAgg: 'json_arrayagg',
};

/** The name that Postgres gives to an output without AS. An outer query may use it. */
export function defaultName(node: Node): string {
  return ownName(node) ?? fallbackName(node) ?? '?column?';
}

/** The names of a query's outputs, if its own select list spells them all out. */
export function outputNames({ larg, targetList = [] }: SelectStmt): string[] | undefined {
  if (larg) return outputNames(larg);
  const targets = targetList.flatMap((target) => ('ResTarget' in target ? [target.ResTarget] : []));
  if (targets.length === 0 || targets.some(({ val }) => isStar(val!))) return undefined;
  return targets.map(({ name, val }) => name ?? defaultName(val!));
}

function isStar(node: Node): boolean {
  if ('A_Indirection' in node) return node.A_Indirection.indirection!.some(isStar);
  return 'ColumnRef' in node ? node.ColumnRef.fields!.some(isStar) : 'A_Star' in node;
}

function ownName(node: Node | undefined): string | undefined {
  if (!node) return undefined;
  if ('ColumnRef' in node) return lastName(node.ColumnRef.fields);
  if ('A_Indirection' in node) return lastName(node.A_Indirection.indirection) ?? ownName(node.A_Indirection.arg);
  if ('FuncCall' in node) return lastName(node.FuncCall.funcname);
  if ('A_Expr' in node) return node.A_Expr.kind === 'AEXPR_NULLIF' ? 'nullif' : undefined;
  if ('TypeCast' in node) return ownName(node.TypeCast.arg);
  if ('CollateClause' in node) return ownName(node.CollateClause.arg);
  if ('CaseExpr' in node) return ownName(node.CaseExpr.defresult);
  if ('MinMaxExpr' in node) return keywordOf(node.MinMaxExpr.op);
  if ('SQLValueFunction' in node) return keywordOf(node.SQLValueFunction.op);
  if ('XmlExpr' in node) return node.XmlExpr.op === 'IS_DOCUMENT' ? undefined : keywordOf(node.XmlExpr.op);
  if ('JsonFuncExpr' in node) return keywordOf(node.JsonFuncExpr.op);
  if ('SubLink' in node) {
    const { subLinkType, subselect } = node.SubLink;
    if (subLinkType === 'EXISTS_SUBLINK' || subLinkType === 'ARRAY_SUBLINK') return keywordOf(subLinkType);
    return subLinkType === 'EXPR_SUBLINK' && subselect && 'SelectStmt' in subselect
      ? firstOutput(subselect.SelectStmt)
      : undefined;
  }
  return KEYWORDS[Object.keys(node)[0]!];
}

/** A cast or a CASE gives its name only if the expression inside has none. */
function fallbackName(node: Node | undefined): string | undefined {
  if (!node) return undefined;
  if ('TypeCast' in node) return lastName(node.TypeCast.typeName?.names);
  if ('CollateClause' in node) return fallbackName(node.CollateClause.arg);
  if ('A_Indirection' in node) return fallbackName(node.A_Indirection.arg);
  return 'CaseExpr' in node ? 'case' : undefined;
}

function firstOutput({ larg, targetList: [target] = [] }: SelectStmt): string {
  if (larg) return firstOutput(larg);
  return target && 'ResTarget' in target ? (target.ResTarget.name ?? defaultName(target.ResTarget.val!)) : 'column1';
}

function lastName(nodes: Node[] = []): string | undefined {
  return namesIn(nodes.filter((node) => 'String' in node)).at(-1);
}

/** `IS_GREATEST` is greatest, and `SVFOP_LOCALTIME_N` localtime. */
function keywordOf(operation = ''): string {
  return operation.replace(/^(IS|SVFOP)_|_(N|OP|SUBLINK)$/g, '').toLowerCase();
}
