import type { Provenance } from '../../lineage/schemas.ts';
import { quotesDropped, maskAlert, maskText, WITHHELD } from '../../lineage/withheld-messages.ts';
import { droppedIn, isBeforeDrop, type Moment, readWithheld, type Withheld } from '../../lineage/withheld.ts';
import { without } from '../../platform/collections.ts';
import { CupelError } from '../../platform/errors.ts';
import type { Database } from '../../postgres/database.ts';
import type { RunFindings } from '../../runs/history/findings.ts';
import type { Run, StepPlan } from '../../runs/schemas.ts';

// Masks the values of columns with `drop: true` in responses. The audit trail stores rows as they arrived, so that none
// is lost, but no key may read a dropped column from it, even from entries older than the drop.

type Cells = Record<string, string | null>;

interface Finding {
  table_name: string;
  blocked: boolean;
  found_at: Moment;
}

interface Anomaly extends Finding {
  rule: string;
  column_name: string | null;
  value: string | null;
  record: Cells;
  message: string | null;
}

const MASKS = {
  run: maskRun,
  findings: maskFindings,
  load: maskNotes,
  quarantined: maskQuarantined,
  anomaly: maskAnomaly,
  check: maskCheck,
  alert: maskAlert,
  provenance: maskProvenance,
  discovery: ({ streams }: { streams: { notes?: string[] }[] }, withheld) => ({
    streams: streams.map((stream) => maskNotes(stream, withheld)),
  }),
} satisfies Record<string, (item: never, withheld: Withheld) => unknown>;
export type ItemKind = keyof typeof MASKS;

/** The items, without the values of dropped columns. */
export async function withoutDropped(database: Database, kind: ItemKind, items: unknown[]): Promise<unknown[]> {
  if (kind === 'run' && !(items as Run[]).some(mayQuote)) return items;
  const withheld = await readWithheld(database);
  return withheld ? items.map((item) => MASKS[kind](item as never, withheld)) : items;
}

/** Rethrows a source's error, without the lines of a file that it quotes. */
export async function throwWithoutDropped(database: Database, error: unknown): Promise<never> {
  if (!(error instanceof CupelError)) throw error;
  const withheld = await readWithheld(database);
  throw withheld ? new CupelError(error.code, maskText(error.message, new Date(), withheld)) : error;
}

/** Saves a query for the usual run, which is polled often and quotes nothing. */
function mayQuote({ error, steps }: Run): boolean {
  return error !== null || steps.some(({ message, plan }) => plan !== null || message?.includes('"'));
}

function maskRun(run: Run, withheld: Withheld): Run {
  const moment = run.started_at ?? run.created_at;
  return {
    ...run,
    error: run.error && { ...run.error, message: maskText(run.error.message, moment, withheld) },
    steps: run.steps.map((step) => ({
      ...step,
      message: step.message && maskText(step.message, moment, withheld),
      plan: step.plan && maskPlan(step.node, step.plan, moment, withheld),
    })),
  };
}

function maskFindings({ checks, warnings }: RunFindings, withheld: Withheld): RunFindings {
  const mask = (one: RunFindings['warnings'][number]): typeof one =>
    quotesDropped(withheld, one.table_name, one.found_at, one.rule, one.column_name)
      ? { ...one, message: WITHHELD }
      : one;
  return { checks, warnings: warnings.map(mask) };
}

function maskPlan(table: string, plan: StepPlan, moment: Moment, withheld: Withheld): StepPlan {
  if (isBeforeDrop(withheld, moment)) return { ...plan, samples: [] };
  // A sample may be an old row from a history table, so every column that ever held dropped values is left out.
  const columns = plan.samples.flatMap(({ before, after }) => Object.keys({ ...before, ...after }));
  const names = droppedInBuild(withheld, table, new Date(0), columns);
  const samples = plan.samples.map(({ change, before, after }) => ({
    change,
    before: before && without(before, names),
    after: after && without(after, names),
  }));
  return { ...plan, samples };
}

function maskNotes({ notes, ...rest }: { notes?: string[] }, withheld: Withheld): object {
  return { ...rest, notes: notes?.map((note) => maskText(note, new Date(), withheld)) };
}

function maskQuarantined(row: Finding & { id: number; raw: string }, withheld: Withheld): object {
  const dropped = withheld.byTable.get(row.table_name);
  const isUntraced = isUntracedFinding(row, withheld);
  if (!dropped && !isUntraced) return row;
  const cells = isUntraced || row.table_name.startsWith('bronze.') ? undefined : cellsOf(row.raw);
  // A line that could not be split into cells is hidden entirely.
  if (!cells) {
    const sql = `SELECT raw FROM audit.quarantine WHERE id = ${row.id}`;
    return { ...row, raw: `This line may hold a dropped column, so only SQL shows it: ${sql}` };
  }
  const names = new Set([...droppedIn(withheld, row.table_name, row.found_at), ...(dropped?.fields ?? [])]);
  return Object.keys(cells).some((name) => names.has(name))
    ? { ...row, raw: JSON.stringify(without(cells, names)) }
    : row;
}

function cellsOf(raw: string): Cells | undefined {
  try {
    return JSON.parse(raw) as Cells;
  } catch {
    return undefined;
  }
}

function maskAnomaly(anomaly: Anomaly, withheld: Withheld): Anomaly {
  const { table_name, found_at, rule, column_name, record, message } = anomaly;
  const isUntraced = isUntracedFinding(anomaly, withheld);
  const isQuote = isUntraced || quotesDropped(withheld, table_name, found_at, rule, column_name);
  return {
    ...anomaly,
    record: isUntraced ? {} : without(record, droppedIn(withheld, table_name, found_at)),
    ...(isQuote && { value: null, message: message && WITHHELD }),
  };
}

/** A blocked run from before the drop: its definitions are unknown, so any column may hold dropped values. */
function isUntracedFinding({ blocked, found_at }: Finding, withheld: Withheld): boolean {
  return blocked && isBeforeDrop(withheld, found_at);
}

function maskCheck(
  check: { table_name: string; checked_at: Moment; message: string | null; samples: Record<string, unknown>[] },
  withheld: Withheld,
): object {
  const { table_name, checked_at } = check;
  const message = check.message && maskText(check.message, checked_at, withheld);
  if (isBeforeDrop(withheld, checked_at)) return { ...check, message, samples: [] };
  const { fields, computed = [] } = withheld.byTable.get(table_name) ?? {};
  const samples = check.samples.map(({ raw, ...sample }) => {
    if (raw !== undefined) return { ...sample, raw: fields?.size ? WITHHELD : raw };
    const record = sample.record as Cells | undefined;
    if (!record) return sample;
    const names = droppedInBuild(withheld, table_name, checked_at, Object.keys(record));
    // A sample does not say which column its `value` is from. It equals that column's cell, or the cell is null after a
    // failed cast.
    const isSource = (name: string): boolean =>
      name in record && (record[name] === null || record[name] === sample.value);
    const isQuote = [...names].some(isSource) || [...computed].some((name) => isSource(name) && !record[name]);
    return { ...sample, record: without(record, names), ...(isQuote && 'value' in sample && { value: null }) };
  });
  return { ...check, samples, message };
}

function maskProvenance(provenance: Provenance, withheld: Withheld): Provenance {
  const { table, row } = provenance;
  const raw = provenance.raw?.filter(({ column }) => !withheld.byTable.get(table)?.fields.has(column)) ?? null;
  return { ...provenance, row: without(row, droppedIn(withheld, table, new Date())), raw };
}

/**
 * A preview's proposed definitions may lack the drop, so a column that production lacks is masked if its name is
 * dropped anywhere. Production has no record of the fields that only a preview has read, so the same goes for a name
 * that a repeat or a nested field would get, such as `ssn_2` or `contact_phone`.
 */
function droppedInBuild(withheld: Withheld, table: string, moment: Moment, columns: string[]): Set<string> {
  const anywhere = [...withheld.byTable.keys()].flatMap((other) => [...droppedIn(withheld, other, moment)]);
  const isDeclared = (name: string): boolean =>
    [...withheld.byTable.values()].some(({ computed }) => computed.has(name));
  const isDropped = (name: string): boolean =>
    anywhere.some((stem) => name === stem || (name.startsWith(stem.replace(/_?$/, '_')) && !isDeclared(name)));
  const unpublished = columns.filter((name) => !withheld.published.get(table)?.includes(name) && isDropped(name));
  return new Set([...droppedIn(withheld, table, moment), ...unpublished]);
}
