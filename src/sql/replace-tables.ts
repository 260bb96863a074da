import { namesIn } from './analyze.ts';
import type { Edit } from './edits.ts';
import { splitName } from './naming.ts';
import { type ColumnRef, type Node, type RangeVar, scan } from './parser.ts';
import { ident } from './sql.ts';
import { columnOf, nodesIn } from './tree.ts';

const COMMENT = /^(--|\/\*)/;

/**
 * The edits that put another name, or a subquery, in place of some tables of a query. `replacement` is given the parts of
 * each table's name. The rest of the query still knows the table by the last of them.
 */
export function replaceTables(
  text: string,
  tree: object,
  replacement: (parts: string[]) => string | undefined,
): Edit[] {
  const tokens = scan(text).tokens.filter((token) => !COMMENT.test(token.text));
  const indexes = new Map(tokens.map(({ start }, index) => [start, index]));
  const nodes = nodesIn(tree);
  const used = new Set(nodes.flatMap((node) => columnOf(node) ?? []));

  /** Whether a name already means something in the SELECT that reads a table. */
  const isTaken = (name: string, table: RangeVar): boolean => {
    const select = nodes.findLast(
      (node) => 'fromClause' in node && nodesIn(node.fromClause).includes(table as unknown as Node),
    );
    return nodesIn(select).some((node) => {
      const { relname, aliasname } = node as { relname?: string; aliasname?: string };
      return [relname, aliasname, ...(columnOf(node) ?? [])].includes(name);
    });
  };
  const ofTable = (table: RangeVar): Edit[] => {
    const { catalogname, schemaname, relname, alias, location } = table;
    const parts = [catalogname, schemaname, relname].filter((part) => part !== undefined);
    const other = replacement(parts);
    if (other === undefined) return [];
    const at = indexes.get(location!)!;
    const [before, end] = [tokens[at - 1]!, tokens[at + 2 * (parts.length - 1)]!.end];
    const isSameName = other.endsWith(`.${relname}`) || other.endsWith(`.${ident(relname!).inlined()}`);
    const needsName = (): boolean =>
      other.startsWith('(') ||
      (!isSameName && (used.has(relname!) || isTaken(splitName(other).name.replaceAll('"', ''), table)));
    const named = alias || !needsName() ? other : `${other} AS ${ident(relname!).inlined()}`;
    // The short form TABLE takes neither a subquery nor an alias.
    return before.text.toLowerCase() === 'table'
      ? [{ start: before.start, end, text: `SELECT * FROM ${named}` }]
      : [{ start: location!, end, text: named }];
  };
  const ofColumn = ({ fields = [], location }: ColumnRef): Edit[] => {
    const table = namesIn(fields).slice(0, -1);
    if (table.length < 2 || replacement(table) === undefined) return [];
    return [{ start: location!, end: tokens[indexes.get(location!)! + 2 * (table.length - 1)]!.start, text: '' }];
  };
  return nodes.flatMap((node) =>
    'RangeVar' in node ? ofTable(node.RangeVar) : 'ColumnRef' in node ? ofColumn(node.ColumnRef) : [],
  );
}
