// Which columns a table on an engine gets from its source, and how they are read.
import type { Check, Drift, Force } from '../../catalog/audit.ts';
import type { TableNode } from '../../definitions/nodes.ts';
import type { ColumnSpec } from '../../definitions/table.ts';
import type { Dialect } from '../../engines/engine.ts';
import type { Publication, Reading } from '../../plan/published.ts';
import { listOf } from '../../platform/collections.ts';
import { CupelError } from '../../platform/errors.ts';
import type { Column } from '../../sql/column.ts';
import { looseForm, sqlName } from '../../sql/naming.ts';
import { addedCheck, missingGate } from '../silver/drift.ts';
import { isSimilar, renamedDropGate, unknownDropGate } from '../silver/drops.ts';
import { derivationOf, layoutOf } from './layout.ts';

export interface PlannedColumn extends Reading {
  spec: ColumnSpec | undefined;
}

export interface ColumnPlan {
  columns: PlannedColumn[];
  checks: Check[];
  drift: Drift[];
  /** The dropped columns that the source does not have at present. */
  absentDrops: string[];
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
  const { columns: readings = [], reads = {} } = published ? derivationOf(published) : {};
  const read = new Map(readings.map(({ name, field }) => [name, field?.name ?? null]));
  const plan: ColumnPlan = { columns: [], checks: [], drift: [], absentDrops: [] };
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
    plan.columns.push({ name, field, type, using: spec?.using, spec });
    if (!spec?.type && !spec?.using && earlier.has(name) && earlier.get(name) !== type)
      plan.drift.push({ column_name: name, change: 'retyped', detail: `From ${earlier.get(name)} to ${type}.` });
    if (field || read.get(name) === null) return;
    const detail = `The column ${name} is missing from ${source}.`;
    plan.drift.push({ column_name: name, change: 'missing', detail });
    if (onMissing === 'block') plan.checks.push(missingGate(force, node, name, detail, []));
  };

  const isCalled = (field: Pick<Column, 'name'>, header: string): boolean =>
    looseForm(field.name) === looseForm(header) || sqlName(field.name) === header;
  const declared = Object.entries(node.spec.columns ?? {}).map(([name, spec]) => {
    const headers = listOf(spec.from ?? name);
    const alike = fields.filter((field) => headers.some((header) => isCalled(field, header)));
    return { name, spec, headers, alike, field: alike.find((field) => headers.includes(field.name)) ?? alike[0] };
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

  // The values of a dropped column must not be published under another name.
  const undeclared = plan.columns.filter(({ spec }) => !spec).map(({ name }) => name);
  for (const { name, headers } of declared.filter(({ spec, field }) => spec.drop && !field)) {
    plan.absentDrops.push(name);
    const wasAbsent = published?.shape.absentDrops?.includes(name);
    const wasThere = Object.values(reads)[0]?.some((old) => headers.some((header) => isCalled({ name: old }, header)));
    const names = undeclared.filter((one) => !earlier.has(one) && (!wasAbsent || isSimilar([name, ...headers], one)));
    if (!wasAbsent && !wasThere) plan.checks.push(unknownDropGate(force, node, name, undeclared));
    else if (names.length > 0)
      plan.checks.push(renamedDropGate(force, node, name, names, { place: source, loads: [] }));
  }
  const isGone = (name: string): boolean => !taken.has(name) && !fields.some((field) => field.name === read.get(name));
  for (const name of [...earlier.keys()].filter(isGone)) add(name, undefined);
  const order = [...earlier.keys(), ...plan.columns.map(({ name }) => name)];
  plan.columns.sort((a, b) => order.indexOf(a.name) - order.indexOf(b.name));
  return plan;
}
