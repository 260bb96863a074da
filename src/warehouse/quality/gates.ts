import type { TableNode } from '../../definitions/nodes.ts';
import { count, percent } from '../../platform/wording.ts';
import type { Check } from '../audit.ts';
import type { Load } from '../bronze/loads.ts';
import { rowsIn } from './verdicts.ts';

const DEFAULTS = { max_rejected: '5%', max_shrink: '50%', allow_empty: false };
/** In a tiny table, a percentage says little. */
const ALWAYS_TOLERATED_REJECTS = 10;
const SMALLEST_GUARDED_TABLE = 100;

/** A default gate that is shut: it blocks unless the run is forced. */
export function shutGate(name: string, force: boolean, cause: string, fix: string, failingRows?: number): Check {
  return {
    name,
    status: force ? 'overridden' : 'failed',
    message: force ? `${cause} The run was forced.` : `${cause} ${fix} To publish anyway, run with force.`,
    ...(failingRows !== undefined && { failing_rows: failingRows }),
  };
}

export function rejectsTooMany(node: TableNode, rejected: number, read: number): boolean {
  return (
    rejected > ALWAYS_TOLERATED_REJECTS &&
    rejected > rowsIn(node.spec.gates?.max_rejected ?? DEFAULTS.max_rejected, read)
  );
}

export function rejectedGate(node: TableNode, force: boolean, rejected: number, read: number, example: string): Check {
  if (!rejectsTooMany(node, rejected, read)) return { name: 'max_rejected', status: 'passed', failing_rows: rejected };
  const cause =
    `${node.id}: ${rejected.toLocaleString('en-US')} of ${count(read, 'new row')} (${percent(rejected, read)}) were quarantined or ` +
    `failed a cast, and the limit is ${node.spec.gates?.max_rejected ?? DEFAULTS.max_rejected}. ${example}`;
  const fix = 'See audit.quarantine and audit.anomalies, then mend the data or raise gates.max_rejected.';
  return shutGate('max_rejected', force, cause, fix, rejected);
}

/** `subject` is what shrinks, if it is not the table itself. */
export function shrinkGate(node: TableNode, force: boolean, before: number, after: number, subject = node.id): Check {
  const { max_shrink, allow_empty } = { ...DEFAULTS, ...node.spec.gates };
  const fix = `Check that the files or records of ${node.stream.source}.${node.stream.name} are all there and complete`;
  if (after === 0 && before > 0) {
    if (allow_empty) return { name: 'allow_empty', status: 'passed' };
    return shutGate(
      'allow_empty',
      force,
      `${subject} would be emptied of its ${count(before, 'row')}.`,
      `${fix}, or set gates.allow_empty.`,
    );
  }
  if (before < SMALLEST_GUARDED_TABLE || before - after <= rowsIn(max_shrink, before))
    return { name: 'max_shrink', status: 'passed' };
  const cause = `${subject} would shrink from ${count(before, 'row')} to ${after.toLocaleString('en-US')}, by more than ${max_shrink}.`;
  return shutGate('max_shrink', force, cause, `${fix}, or raise gates.max_shrink.`);
}

/** A truncated file is a small part of a large table, so each new version is also held to the one it replaces. */
export function fileShrinkGates(node: TableNode, force: boolean, withdrawn: Load[], arrived: Load[]): Check[] {
  const replaced = new Map(withdrawn.map((load) => [load.file, load]));
  return arrived.flatMap(({ id, file, rows_loaded }) => {
    const old = replaced.get(file);
    // Going back to an earlier version is what was asked for.
    if (!old || old.id > id) return [];
    const check = shrinkGate(node, force, old.rows_loaded, rows_loaded, `${node.id}: ${file}`);
    return check.status === 'passed' ? [] : [check];
  });
}
