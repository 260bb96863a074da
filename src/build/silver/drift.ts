import type { Check, Drift, Force } from '../../catalog/audit.ts';
import type { TableNode } from '../../definitions/nodes.ts';
import type { Load } from '../../plan/loads.ts';
import type { Pin } from '../../plan/published.ts';
import { nearest, someOf } from '../../platform/wording.ts';
import type { Doubt } from '../../values/decide.ts';
import { widensTo } from '../../values/formats.ts';
import { failGate } from '../quality/gates.ts';
import type { SilverColumn } from './columns.ts';

export interface Review {
  /** The columns to build. */
  columns: SilverColumn[];
  pins: Record<string, Pin>;
  checks: Check[];
  drift: Drift[];
}

/** Compares the planned columns with what was published, and applies the table's `on_drift`. */
export function reviewDrift(
  node: TableNode,
  planned: SilverColumn[],
  pins: Map<string, Pin>,
  newLoads: Load[],
  force: Force,
  takesEvents = false,
): Review {
  const { added: onAdded = 'accept', missing: onMissing = 'block' } = node.spec.on_drift ?? {};
  const added = pins.size === 0 ? [] : planned.filter(({ name, spec }) => !spec && !pins.has(name));
  const ignored = onAdded === 'ignore' ? added.filter(({ name }) => !node.key.includes(name)) : [];
  const columns = planned.filter((column) => !ignored.includes(column));
  const review: Review = { columns, pins: {}, checks: [], drift: [] };

  for (const { name, bronzeColumns } of added) {
    const { load, column } = bronzeColumns[0]!;
    const detail = `${load.file} has the new column "${column.label}".`;
    if (newLoads.length > 0) review.drift.push({ column_name: name, change: 'added', detail });
    if (onAdded !== 'block') continue;
    review.checks.push(
      addedCheck(
        node,
        name,
        detail,
        bronzeColumns.map(({ load: { id } }) => id),
      ),
    );
  }

  // An event may leave out any field.
  const whole = newLoads.filter((load) => !load.events && load.columns.length > 0);
  const last = whole.at(-1);
  for (const column of columns) {
    const { name, spec, type, bronzeColumns } = column;
    const pin = pins.get(name);
    const supplied = new Set(bronzeColumns.map(({ load }) => load.id));
    const lacking = whole.filter(({ id }) => !supplied.has(id));
    review.pins[name] = {
      ...column.pin,
      declared: spec !== undefined,
      absent: last ? !supplied.has(last.id) : pin?.absent === true || bronzeColumns.length === 0,
    };
    if (column.doubt) review.checks.push(doubtCheck(node, column, column.doubt));

    if (pin?.type && type !== pin.type && !spec?.type) {
      const change = widensTo(pin.type, type ?? '') ? 'widened' : 'retyped';
      review.drift.push({ column_name: name, change, detail: `From ${pin.type} to ${type}.` });
    }
    // In a first build, files with different columns are combined by column name.
    const isMissing = pin ? !pin.absent && lacking.length > 0 : bronzeColumns.length === 0 && !takesEvents;
    if (!isMissing) continue;
    const files = lacking.map(({ file }) => file);
    const hint = renameHint(column, planned, pins, newLoads);
    const detail = `The column ${name} is missing from ${someOf(files, 3) || 'the source'}.${hint}`;
    review.drift.push({ column_name: name, change: 'missing', detail });
    if (onMissing === 'accept') continue;
    review.checks.push(
      missingGate(
        force,
        node,
        name,
        detail,
        lacking.map(({ id }) => id),
      ),
    );
  }
  return review;
}

export function addedCheck(node: TableNode, name: string, detail: string, loads: number[]): Check {
  const message = `${node.id}: ${detail} Declare it under columns as ${name}, with drop: true if it is not wanted.`;
  return { name: `${name}_added`, status: 'failed', message, loads };
}

export function missingGate(force: Force, node: TableNode, name: string, detail: string, loads: number[]): Check {
  const fix = 'Mend the source, or set on_drift.missing to accept, which leaves the column empty.';
  return failGate(force, { name: `${name}_missing`, loads, cause: `${node.id}: ${detail}`, fix });
}

function doubtCheck(node: TableNode, { name, bronzeColumns }: SilverColumn, { index, message, blocks }: Doubt): Check {
  const outcome = blocks ? 'cannot be read' : 'stays text';
  return {
    name: `${name}_type`,
    status: blocks ? 'failed' : 'flagged',
    loads: [bronzeColumns[index]!.load.id],
    message: `${node.id}: The column ${name} of ${bronzeColumns[index]!.load.file} ${outcome}. ${message}`,
  };
}

/** A column has likely been renamed to a new column with a similar name, or else to the only new column of its type. */
function renameHint(column: SilverColumn, planned: SilverColumn[], pins: Map<string, Pin>, newLoads: Load[]): string {
  const { name, spec } = column;
  const headers = [spec?.from ?? name].flat();
  const newColumns = planned.filter((other) => !other.spec && !pins.has(other.name));
  const missing = planned.filter(
    ({ bronzeColumns }) => !bronzeColumns.some(({ load }) => load.id === newLoads.at(-1)?.id),
  );
  const onlyMatch = (isAlike: (other: SilverColumn) => boolean): string | undefined => {
    const [first, second] = newColumns.filter(isAlike);
    return second || missing.filter(isAlike).length > 1 ? undefined : first?.name;
  };
  const isSameType = (other: SilverColumn): boolean => other.type === column.type;
  const names = newColumns.map((other) => other.name);
  const sameTypeNames = newColumns.filter(isSameType).map((other) => other.name);
  const header = headers.at(-1)!;
  const likely =
    nearest(header, sameTypeNames) ?? onlyMatch(isSameType) ?? onlyMatch(() => true) ?? nearest(header, names);
  return likely
    ? ` If it is now called ${likely}, declare it as ${name}: { from: [${[...headers, likely].join(', ')}] }.`
    : '';
}
