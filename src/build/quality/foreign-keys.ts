import type { Check } from '../../catalog/audit.ts';
import type { GraphNode } from '../../definitions/nodes.ts';
import type { ReferenceRule } from '../../definitions/rules.ts';
import { dataColumns } from '../../definitions/service-columns.ts';
import { selectOne, type Session } from '../../postgres/connection.ts';
import { columnsOf } from '../../postgres/introspect.ts';
import { columnList, matching, relation, type Sql, sql } from '../../sql/sql.ts';
import type { Input } from '../candidate.ts';
import { newRows } from '../changes/change-set.ts';
import { isSameShape } from '../changes/shape-change.ts';
import type { Workspace } from '../workspace.ts';
import { Findings } from './findings.ts';
import { comparingKeys, breaksReference } from './flags.ts';
import { addForeignKey, tryConstraint } from './keys.ts';
import { judgeRules } from './verdicts.ts';

/** A blocking reference between the next versions of two tables. */
export interface Link {
  node: GraphNode;
  rule: ReferenceRule;
  child: Input;
  parent: Input;
  /** The published rows of the child are known to pass this check. */
  wasChecked: boolean;
  /** Both candidates will be moved in as they are, and a constraint between them moves along. */
  bothNew: boolean;
}

/** Whether a referenced table will still have every key that is published. */
export function keepsKeys({ parent, rule }: Pick<Link, 'parent' | 'rule'>): boolean {
  const { table, changes, remote } = parent;
  if (remote) return !remote.keys?.areRemoved;
  return changes ? changes.deleted === 0 && isSameShape(changes.shape) : table === rule.parent;
}

export function checkForeignKey(session: Session, workspace: Workspace, link: Link): Promise<Check> {
  const { node, rule, child, parent, wasChecked, bothNew } = link;
  return comparingKeys(node, rule, async () => {
    await workspace.open(session);
    const passed: Check = { name: rule.name, status: 'passed', failing_rows: 0 };
    if (bothNew && (await tryConstraint(session, addForeignKey(node.id, child.table, rule, parent)))) return passed;

    const { table } = child;
    const rows = (wasChecked && rowsAtRisk(link)) || relation(table);
    const columns = dataColumns(await columnsOf(session, table));
    const findings = new Findings(session, workspace, { node, table, columns }, [rule]);
    await findings.collectBreaking(rule, sql`SELECT * FROM ${rows} _row WHERE ${breaksReference(rule, parent)}`);
    if (findings.hits.size === 0) return passed;
    const { total } = await selectOne<{ total: number }>(
      session,
      sql`SELECT count(*)::float8 AS total FROM ${relation(table)}`,
    );
    return (await judgeRules(node.id, [rule], findings, total))[0]!;
  });
}

/** Up to so many deleted keys are each looked up in the child. */
const MOST_LOOKUPS = 1000;

/** The child's new rows, and those that refer to a deleted key. Nothing if that could be any row. */
function rowsAtRisk(link: Link): Sql | undefined {
  const { node, rule, child, parent } = link;
  if (child.table !== node.id && !(child.changes && isSameShape(child.changes.shape))) return undefined;
  if (keepsKeys(link)) return child.changes && newRows(child.changes, rule.columns);
  const { changes } = parent;
  if (!changes || !isSameShape(changes.shape) || changes.deleted > MOST_LOOKUPS) return undefined;
  const isDeleted = sql`_change = 'delete' AND ${matching('_row', rule.columns, '_gone', parent.key)}`;
  const orphans = sql`SELECT _orphan.* FROM ${relation(changes.table)} _gone,
    LATERAL (SELECT ${child.changes ? columnList(child.changes.columns) : sql`*`} FROM ${relation(child.table)} _row WHERE ${isDeleted} OFFSET 0) _orphan`;
  if (!child.changes) return sql`(${orphans})`;
  return sql`(${orphans} UNION ALL SELECT * FROM ${newRows(child.changes)} _row
    WHERE NOT EXISTS (SELECT FROM ${relation(changes.table)} _gone WHERE ${isDeleted}))`;
}
