import { listOf } from '../platform/collections.ts';
import { enclose, ident, literal } from '../sql/quote.ts';
import type { Action, ColumnChecks, RelationSettings, Tolerance } from './checks.ts';

interface RuleBase {
  name: string;
  action: Action;
  tolerate?: Tolerance | undefined;
  /** What is wrong with a row that breaks it, to follow "The row …". */
  complaint: string;
  /** The column it is about, if it is about one. */
  column?: string | undefined;
}

/** Decided by looking at the row alone. */
export interface RowRule extends RuleBase {
  test: 'row';
  when: string;
  /** For a failed cast: the SQL for the cell's text in bronze. */
  raw?: string;
  /** Only cells that came faulty from the source can break it, so that is no sign of a load that was misread. */
  isForeseen?: boolean;
}

export interface UniqueRule extends RuleBase {
  test: 'unique';
  column: string;
}

export interface ReferenceRule extends RuleBase {
  test: 'reference';
  columns: string[];
  /** A node, such as `silver.customers`. */
  parent: string;
}

export type Rule = RowRule | UniqueRule | ReferenceRule;

const MISSING_KEY = 'missing_key';
export const DUPLICATE_KEY = 'duplicate_key';

/** Spells out every shorthand of a table or model as a rule. */
export function rulesOf(spec: RelationSettings, layer: 'silver' | 'gold'): Rule[] {
  const key = listOf(spec.key);
  const keyRules: Rule[] =
    key.length === 0
      ? []
      : [
          {
            test: 'row',
            name: MISSING_KEY,
            when: key.map((column) => `${ident(column)} IS NULL`).join(' OR '),
            // In silver it is a bad row. In gold it is a bad query.
            action: layer === 'silver' ? 'quarantine' : 'block',
            complaint: `has no value in its key (${key.join(', ')})`,
          },
        ];
  const written = Object.entries(spec.rules ?? {}).map(([name, { when, then = 'flag', tolerate }]): Rule => ({
    test: 'row',
    name,
    when: enclose(when),
    action: then,
    tolerate,
    complaint: `matches ${when.trim().replace(/\s+/g, ' ')}`,
  }));
  const references = Object.entries(spec.references ?? {}).map(
    ([name, { table, columns = [name], then = 'flag', tolerate }]): Rule => {
      const parent = table.includes('.') ? table : `${layer}.${table}`;
      return {
        test: 'reference',
        name: `${name}_reference`,
        columns,
        column: columns.length === 1 ? columns[0] : undefined,
        parent,
        action: then,
        tolerate,
        complaint: `has a ${columns.join(', ')} that is not in ${parent}`,
      };
    },
  );
  const ofColumns = Object.entries(spec.columns ?? {}).flatMap(([column, checks]) => columnRules(column, checks));
  return [...keyRules, ...ofColumns, ...written, ...references];
}

/** A blocking reference becomes a foreign key. It marks no rows, so it can wait until both tables are built. */
export function isForeignKey(rule: Rule): boolean {
  return rule.test === 'reference' && rule.action === 'block' && rule.tolerate === undefined;
}

export function foreignKeysIn(rules: Rule[]): ReferenceRule[] {
  return rules.filter((rule): rule is ReferenceRule => isForeignKey(rule));
}

function columnRules(column: string, { required, accepted, range, unique, then, tolerate }: ColumnChecks): Rule[] {
  const cell = ident(column);
  // Untyped literals take the column's type.
  const constant = (value: string | number | boolean): string => literal(String(value));
  const bound = (value: string | number): string => (typeof value === 'number' ? String(value) : literal(value));
  const rule = (suffix: string, complaint: string, action: Action = 'flag'): RuleBase & { column: string } => ({
    name: `${column}_${suffix}`,
    column,
    action: then ?? action,
    tolerate,
    complaint,
  });

  const rules: Rule[] = [];
  if (required)
    rules.push({ ...rule('required', `has no ${column}`, 'quarantine'), test: 'row', when: `${cell} IS NULL` });
  if (accepted) {
    const when = `${cell} NOT IN (${accepted.map(constant).join(', ')})`;
    rules.push({ ...rule('accepted', `has a ${column} other than ${accepted.join(', ')}`), test: 'row', when });
  }
  if (range) {
    const limits = [
      ...(range.min === undefined ? [] : [{ when: `${cell} < ${bound(range.min)}`, words: `below ${range.min}` }]),
      ...(range.max === undefined ? [] : [{ when: `${cell} > ${bound(range.max)}`, words: `above ${range.max}` }]),
    ];
    const complaint = `has a ${column} ${limits.map(({ words }) => words).join(' or ')}`;
    rules.push({ ...rule('range', complaint), test: 'row', when: limits.map(({ when }) => when).join(' OR ') });
  }
  if (unique) rules.push({ ...rule('unique', `shares its ${column} with another row`), test: 'unique' });
  return rules;
}
