import type { TableNode } from '../../definitions/nodes.ts';
import type { ColumnSpec } from '../../definitions/table.ts';
import { groupBy, listOf, unique } from '../../platform/collections.ts';
import { CupelError } from '../../platform/errors.ts';
import { looseForm } from '../../sql/naming.ts';
import type { Load, LoadColumn } from '../bronze/loads.ts';
import { DELETED } from '../bronze/row-encoder.ts';
import type { Pin } from '../publications.ts';
import { widensTo } from '../values/formats.ts';
import { inferType } from '../values/profile.ts';

export interface Supply {
  load: Load;
  column: LoadColumn;
}

export interface SilverColumn {
  name: string;
  /** Missing for a column that passes through. */
  spec: ColumnSpec | undefined;
  /** Where it is in each load that has it. */
  supplies: Supply[];
  /** What its cells are cast to. Missing while it has never held a value. */
  type: string | undefined;
}

/** Matches the declared columns to those of the loads, lets the others pass through, and gives each its type. */
export function planColumns(node: TableNode, loads: Load[], pins: Map<string, Pin>): SilverColumn[] {
  const specs = new Map(Object.entries(node.spec.columns ?? {}));
  const supplied = loads.flatMap((load) => suppliesOf(node, specs, load));
  const byName = groupBy(supplied, ({ name }) => name);
  const renamed = new Set(supplied.map(({ column }) => column.name));
  // A column that has left the source stays in the table, empty, until it is dropped on request.
  const departed = [...pins].filter(([name, pin]) => !pin.declared && !renamed.has(name)).map(([name]) => name);

  return unique([...byName.keys(), ...specs.keys(), ...departed])
    .filter((name) => !specs.get(name)?.drop)
    .map((name) => {
      const supplies = byName.get(name) ?? [];
      const spec = specs.get(name);
      return { name, spec, supplies, type: spec?.type ?? pinnedType(pins.get(name)?.type, supplies) };
    });
}

function suppliesOf(node: TableNode, specs: Map<string, ColumnSpec>, load: Load): (Supply & { name: string })[] {
  const readers = groupBy(specs, ([name, spec]) => findColumn(load, spec.from ? listOf(spec.from) : [name]));
  return load.columns.flatMap((column) => {
    if (column.name === DELETED.name) return [];
    const names = readers.get(column)?.map(([name]) => name);
    if (!names && specs.has(column.name)) {
      throw new CupelError(
        'invalid_definition',
        `${node.path}.columns.${column.name}: ${load.file} has its own column "${column.label}", which would be lost. ` +
          'Declare that one under another name, or add it to `from`.',
      );
    }
    return (names ?? [column.name]).map((name) => ({ name, load, column }));
  });
}

/** The first of `wanted` that the load has, whether it is given as the header or as its SQL name. */
function findColumn({ columns }: Load, wanted: string[]): LoadColumn | undefined {
  for (const name of wanted) {
    const found =
      columns.find((column) => column.name === name) ??
      columns.find((column) => column.label === name) ??
      columns.find((column) => looseForm(column.label) === looseForm(name));
    if (found) return found;
  }
  return undefined;
}

/** A type, once inferred, changes only to a wider one. Values that do not fit it fail their cast.
 * A source that knows its types has the last word. */
function pinnedType(pinned: string | undefined, supplies: Supply[]): string | undefined {
  const inferred = inferType(supplies.map(({ column }) => column));
  if (!pinned || supplies.at(-1)?.column.type) return inferred;
  return inferred && widensTo(pinned, inferred) ? inferred : pinned;
}
