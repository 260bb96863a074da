// Which columns a table on an engine gets from its source, and how they are read.
import type { Check, Drift, Force } from '../../catalog/audit.ts';
import type { TableNode } from '../../definitions/nodes.ts';
import type { ColumnSpec } from '../../definitions/table.ts';
import type { Dialect } from '../../engines/engine.ts';
import type { EngineDerivation, Publication } from '../../plan/published.ts';
import { listOf } from '../../platform/collections.ts';
import { CupelError } from '../../platform/errors.ts';
import type { Column } from '../../sql/column.ts';
import { looseForm, sqlName } from '../../sql/naming.ts';
import { addedCheck, missingGate } from '../silver/drift.ts';
import { layoutOf } from './layout.ts';

export interface PlannedColumn {
  name: string;
  /** Missing if the source has no such column. */
  field: Column | undefined;
  /** The type that it is read as, before any `using`. */
  type: string;
  spec: ColumnSpec | undefined;
}

export interface ColumnPlan {
  columns: PlannedColumn[];
  checks: Check[];
  drift: Drift[];
}

/** `fields` are the columns of the source. Applies the table's `on_drift`. */
export function planColumns(
  dialect: Dialect,
  node: TableNode,
  fields: Column[],
  published: Publication | undefined,
  force: Force,
): ColumnPlan {
  const { added: onAdded = 'accept', missing: onMissing = 'block' } = node.spec.on_drift ?? {};
  const source = node.stream.origin!.table.join('.');
  const earlier = new Map(published ? layoutOf(published.shape).columns.map(({ name, type }) => [name, type]) : []);
  const read = (published?.shape.derivation as EngineDerivation | undefined)?.fields ?? {};
  const plan: ColumnPlan = { columns: [], checks: [], drift: [] };
  const add = (name: string, field: Column | undefined, spec?: ColumnSpec): void => {
    const own = field?.type ?? earlier.get(name) ?? dialect.declaredType('text', '')!;
    const type = spec?.type ? dialect.declaredType(spec.type, own) : (dialect.storedType(own) ?? own);
    if (!type) {
      const advice = spec!.type === 'numeric' ? 'Give its digits, as in numeric(18,2).' : 'Declare another.';
      throw new CupelError(
        'invalid_definition',
        `${node.path}.columns.${name}.type: The engine has no type ${spec!.type}. ${advice}`,
      );
    }
    plan.columns.push({ name, field, type, spec });
    if (!spec?.type && !spec?.using && earlier.has(name) && earlier.get(name) !== type)
      plan.drift.push({ column_name: name, change: 'retyped', detail: `From ${earlier.get(name)} to ${type}.` });
    if (field || read[name] === null) return;
    const detail = `The column ${name} is missing from ${source}.`;
    plan.drift.push({ column_name: name, change: 'missing', detail });
    if (onMissing === 'block') plan.checks.push(missingGate(force, node, name, detail, []));
  };

  const isCalled = (field: Column, header: string): boolean =>
    looseForm(field.name) === looseForm(header) || sqlName(field.name) === header;
  const declared = Object.entries(node.spec.columns ?? {}).map(([name, spec]) => {
    const headers = listOf(spec.from ?? name);
    const alike = fields.filter((field) => headers.some((header) => isCalled(field, header)));
    return { name, spec, alike, field: alike.find((field) => headers.includes(field.name)) ?? alike[0] };
  });
  const taken = new Set(declared.map(({ name }) => name));
  for (const field of fields) {
    const readers = declared.filter((one) => one.field === field || (one.spec.drop && one.alike.includes(field)));
    for (const { name, spec } of readers) if (!spec.drop) add(name, field, spec);
    if (readers.length > 0 || node.spec.withheld?.some((header) => isCalled(field, header))) continue;
    const name = sqlName(field.name, taken);
    taken.add(name);
    const isNew = published !== undefined && !earlier.has(name);
    const detail = `${source} has the new column "${field.name}".`;
    if (isNew && onAdded === 'ignore') continue;
    if (isNew) plan.drift.push({ column_name: name, change: 'added', detail });
    if (isNew && onAdded === 'block') plan.checks.push(addedCheck(node, name, detail, []));
    add(name, field);
  }
  for (const { name, spec, field } of declared) if (!field && !spec.drop) add(name, undefined, spec);
  const isGone = (name: string): boolean => !taken.has(name) && !fields.some((field) => field.name === read[name]);
  for (const name of [...earlier.keys()].filter(isGone)) add(name, undefined);
  const order = [...earlier.keys(), ...plan.columns.map(({ name }) => name)];
  plan.columns.sort((a, b) => order.indexOf(a.name) - order.indexOf(b.name));
  return plan;
}
