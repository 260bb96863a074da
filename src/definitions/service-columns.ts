// Service columns are the ones that Cupel adds to a table. In users' SQL they take effect only where they are named.
import { memoized } from '../platform/collections.ts';
import { CupelError } from '../platform/errors.ts';
import type { UserSql } from '../sql/analyze.ts';
import type { Column } from '../sql/column.ts';
import type { Edit } from '../sql/edits.ts';
import { splitName, SYSTEM_COLUMNS } from '../sql/naming.ts';
import { SqlFault } from '../sql/position.ts';
import type { Tables } from '../sql/visible/pass.ts';
import { overVisibleColumns, overVisibleRow, type Rewrite } from '../sql/visible/rewrite.ts';
import type { RowTypes } from '../sql/visible/spell.ts';
import { type GraphNode, isManaged, isView, type ModelNode, sqlOfRows } from './nodes.ts';

export const FLAGS = '_flags';
/** These name the load that first supplied a row's values, and are ignored when rows are compared. */
export const ORIGIN_COLUMNS = ['_load_id', '_line'];
export const SERVICE_COLUMNS = [FLAGS, ...ORIGIN_COLUMNS];

/** The helper columns of the SQL that builds, checks and publishes a table. */
const HELPER_COLUMN =
  /^_(change|changed|changes|copy|ctid|cursor|deleted|failed|fits|from|inherited|is_new|is_old|last_change|new|old|old_flags|old_row|order|outcome|parent|place|raw|row|side|sign|size|text|to|version|wanted|(broken|copy|failed|kept|new|rounded|service)_\w+)$/;

/** Whether a silver table cannot have a column of this name. */
export function isReservedColumn(name: string): boolean {
  return SERVICE_COLUMNS.includes(name) || SYSTEM_COLUMNS.includes(name) || HELPER_COLUMN.test(name);
}

/** The columns that hold the user's data. */
export function dataColumns(columns: Column[]): string[] {
  return columns.map((column) => column.name).filter((name) => !SERVICE_COLUMNS.includes(name));
}

/** The edits that keep service columns from affecting a model's query. Throws a `SqlFault`. */
export function hideInQuery(query: UserSql, tables: Map<string, Column[]>, rowTypes?: RowTypes): Rewrite {
  const find: Tables = (name) => {
    const columns = tables.get(name.join('.'));
    return columns && { columns, hidden: isManaged(name) ? SERVICE_COLUMNS : undefined };
  };
  return overVisibleColumns(query, find, rowTypes);
}

/** The service columns that a model selects by name, and so publishes. Refuses those that it could not publish. */
export function selectedServiceColumns(node: ModelNode, { named }: Rewrite): string[] {
  const selected = named.filter(({ name }) => SERVICE_COLUMNS.includes(name));
  for (const { name, naming } of selected) {
    // Tables are compared without `_load_id` and `_line`, so a change in one of those would never be published.
    if (naming === 'kept' && (name === FLAGS || isView(node))) continue;
    const cause =
      naming === 'kept'
        ? `Only a view can have its input's "${name}" under that name.`
        : `Cupel uses the name "${name}" itself.`;
    throw new CupelError('sql_error', `${node.path}.sql: ${cause} Give the column another name with AS.`);
  }
  return selected.map(({ name }) => name);
}

/** The same for a `using` or a rule's `when`, in a silver table with these `columns`. */
export function hideInExpression(node: GraphNode, expression: UserSql, columns: string[]): Edit[] {
  return overVisibleRow(expression, splitName(node.id).name, columns);
}

/** Whether a node's SQL selects a service column or needs edits to hide one, judged by its syntax alone. */
export const hidesServiceColumns = memoized((node: GraphNode): boolean => {
  if (node.engine) return false;
  const service = SERVICE_COLUMNS.map((name) => ({ name, type: '' }));
  try {
    if (node.layer === 'silver') return sqlOfRows(node).some((sql) => hideInExpression(node, sql, []).length > 0);
    const tables = new Map(node.query.relations.map(({ parts }) => [parts.join('.'), service]));
    const { lists, rows, named } = hideInQuery(node.query, tables);
    return lists.length + rows.length > 0 || named.some(({ name }) => SERVICE_COLUMNS.includes(name));
  } catch (error) {
    if (error instanceof SqlFault) return true;
    throw error;
  }
});
