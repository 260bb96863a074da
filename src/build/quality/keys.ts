import type { GraphNode } from '../../definitions/nodes.ts';
import { foreignKeysIn, type ReferenceRule } from '../../definitions/rules.ts';
import { listOf } from '../../platform/collections.ts';
import { codeOf } from '../../platform/errors.ts';
import { fingerprint } from '../../platform/hash.ts';
import { execute, type Session } from '../../postgres/connection.ts';
import { shorten, splitName } from '../../sql/naming.ts';
import { columnList, ident, relation, type Sql, sql } from '../../sql/sql.ts';
import type { Input } from '../candidate.ts';

/** Marks the indexes and foreign keys that are Cupel's to add and drop. All others are the user's. */
export const OWN_PREFIX = 'cupel_';
/** The pattern of the names of Cupel's own indexes. */
export const OWN_INDEX = `^${OWN_PREFIX}.*_[0-9a-f]{6}$`;
const INTEGRITY_VIOLATION = '23';

export function addPrimaryKey(table: string, key: string[]): Sql {
  return sql`ALTER TABLE ${relation(table)} ADD CONSTRAINT ${ident(shorten(`${splitName(table).name}_pkey`))} PRIMARY KEY (${columnList(key)})`;
}

export function foreignKeyName(node: string, rule: ReferenceRule, parentKey: string[]): string {
  return ownName(node, rule.columns, [rule.parent, parentKey]);
}

/** Deferred, so that parents and children can be written in any order within a publish. */
export function addForeignKey(
  node: string,
  table: string,
  rule: ReferenceRule,
  parent: Pick<Input, 'table' | 'key'>,
): Sql {
  return sql`ALTER TABLE ${relation(table)} ADD CONSTRAINT ${ident(foreignKeyName(node, rule, parent.key))}
          FOREIGN KEY (${columnList(rule.columns)}) REFERENCES ${relation(parent.table)} (${columnList(parent.key)})
          DEFERRABLE INITIALLY DEFERRED`;
}

/** Each CREATE INDEX by index name: the declared ones, and one on each foreign key to speed up deletes in the parent. */
export function indexesOf(node: GraphNode, table: string): Map<string, Sql> {
  const wanted = [
    ...(node.spec.indexes ?? []).map((index) => listOf(index)),
    ...foreignKeysIn(node.rules).map((rule) => rule.columns),
  ];
  const needed = wanted.filter((columns) => !columns.every((column, index) => node.key[index] === column));
  return new Map(
    needed.map((columns) => {
      const name = ownName(node.id, columns, []);
      return [name, sql`CREATE INDEX IF NOT EXISTS ${ident(name)} ON ${relation(table)} (${columnList(columns)})`];
    }),
  );
}

/** Adding a constraint is the cheapest way to check it. Returns false if some row violates the constraint. */
export async function tryConstraint(session: Session, statement: Sql): Promise<boolean> {
  try {
    await execute(session, statement);
    return true;
  } catch (error) {
    if (codeOf(error)?.startsWith(INTEGRITY_VIOLATION)) return false;
    throw error;
  }
}

function ownName(node: string, columns: string[], more: unknown[]): string {
  return shorten(
    `${OWN_PREFIX}${splitName(node).name}_${columns.join('_')}_${fingerprint(node, columns, ...more).slice(0, 6)}`,
  );
}
