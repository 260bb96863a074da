import type { TableNode } from '../../definitions/nodes.ts';
import { isForeignKey, type Rule } from '../../definitions/rules.ts';
import { sum } from '../../platform/collections.ts';
import { select, selectOne, type Session, write } from '../../platform/connection.ts';
import { CupelError } from '../../platform/errors.ts';
import { columnsOf } from '../../sql/introspect.ts';
import { relation } from '../../sql/quote.ts';
import type { Check } from '../audit.ts';
import type { Load } from '../bronze/loads.ts';
import { DELETED } from '../bronze/row-encoder.ts';
import { bronzeTable } from '../bronze/streams.ts';
import { type Build, type BuildContext, createTableClause, requireColumns } from '../candidate.ts';
import { FLAGS, inPublishedOrder, SERVICE_COLUMNS } from '../publications.ts';
import { Findings } from '../quality/findings.ts';
import { flagAgainstOwnRows, flagOrphans } from '../quality/flags.ts';
import { rejectedGate, rejectsTooMany, shrinkGate } from '../quality/gates.ts';
import { addPrimaryKey, tryConstraint } from '../quality/keys.ts';
import { describeSample, judgeRules } from '../quality/verdicts.ts';
import { planColumns } from './columns.ts';
import { deduplicate, duplicateKeyRule } from './deduplicate.ts';
import { reviewDrift } from './drift.ts';
import { inLoads, silverQuery } from './select.ts';

/** Builds and checks the next version of a silver table from its stream's current loads. */
export async function buildTable(context: BuildContext, node: TableNode, loads: Load[]): Promise<Build> {
  const { session, workspace, published, force } = context;
  // Known only now, as a source may supply the key with its first load.
  if (node.stream.mode === 'merge' && node.key.length === 0) {
    throw new CupelError(
      'invalid_definition',
      `${node.path}.key: The stream ${node.spec.from} has mode merge, so its table needs a key.`,
    );
  }
  const bronze = bronzeTable(node.stream);
  const pins = new Map(published?.shape.stream === bronze ? Object.entries(published.shape.pins ?? {}) : []);
  const known = new Set(published?.loads);
  const newLoads = loads.filter(({ id }) => !known.has(id));
  const review = reviewDrift(node, planColumns(node, loads, pins), pins, newLoads, force);
  if (review.checks.some((check) => check.status === 'failed'))
    return { rows: {}, checks: review.checks, drift: review.drift };

  const names = review.columns.map((column) => column.name);
  requireColumns(node, names);
  const table = workspace.pathTo(node.id);
  const loadIds = loads.map((load) => load.id);
  const hasDeletions = loads.some((load) => load.columns.some(({ name }) => name === DELETED.name));
  const { sql, castRules } = silverQuery(
    node,
    review.columns,
    loadIds,
    inPublishedOrder([...names, ...SERVICE_COLUMNS], published),
    hasDeletions,
  );
  const built = await write(session, `${createTableClause(published)} ${relation(table)} AS ${sql}`);
  await session.query(`ANALYZE ${relation(table)}`);
  const read = await countRead(session, node, loads, built);

  const rules = [
    ...castRules,
    ...node.rules.filter((rule) => !isForeignKey(rule)),
    ...(node.key.length > 0 ? [duplicateKeyRule(node)] : []),
  ];
  const findings = new Findings(session, workspace, { node: node.id, table, columns: names, hasOrigin: true }, rules);
  await flagOrphans(context, node, table);
  await findings.quarantine();
  let losses = { duplicates: 0, superseded: 0 };
  if (node.key.length > 0 && !(await tryConstraint(session, addPrimaryKey(table, node.key)))) {
    losses = await deduplicate(session, node, table, names, loadIds);
    await findings.quarantine();
    await session.query(addPrimaryKey(table, node.key));
  }
  if (hasDeletions)
    losses.superseded += await write(session, `DELETE FROM ${relation(table)} WHERE '${DELETED.name}' = ANY(${FLAGS})`);
  if (await flagAgainstOwnRows(context, node, table)) await findings.quarantine();
  await findings.collectFlagged();
  await findings.attachRawText(bronze, loadIds);

  const out = built - findings.quarantined - losses.duplicates - losses.superseded;
  const checks = [
    ...review.checks,
    ...(await judgeRules(node.id, rules, findings, built)),
    // With no new load it is the definition that changed, and every row is new to that.
    await judgeRejected(context, node, newLoads.length > 0 ? newLoads : loads, findings, rules, castRules),
    shrinkGate(node, force, published?.rows ?? 0, out),
  ];
  const labels = new Map(review.columns.map(({ name, supplies }) => [name, supplies.at(-1)?.column.label]));
  const columns = (await columnsOf(session, table)).map((column) => ({ ...column, comment: labels.get(column.name) }));
  return {
    shape: { kind: 'table', columns, key: node.key, comment: node.spec.description, stream: bronze, pins: review.pins },
    rows: {
      read,
      out,
      quarantined: findings.quarantined,
      duplicates: read - built + losses.duplicates,
      superseded: losses.superseded,
      flagged: findings.flagged,
    },
    checks,
    drift: review.drift,
  };
}

/** Confirms that bronze still holds every row that its loads put there. */
async function countRead(session: Session, node: TableNode, loads: Load[], built: number): Promise<number> {
  const bronze = bronzeTable(node.stream);
  const landed = sum(loads.map((load) => load.rows_loaded));
  const counting = `SELECT count(*)::float8 AS read FROM ${relation(bronze)} WHERE ${inLoads(loads.map((load) => load.id))}`;
  const read = node.spec.distinct ? (await selectOne<{ read: number }>(session, counting)).read : built;
  if (read === landed) return read;
  throw new CupelError(
    'check_failed',
    `${bronze} holds ${read} rows of the current loads, but ${landed} were landed: it was changed by hand. Delete the source with drop=true and define it again, to load it afresh.`,
  );
}

async function judgeRejected(
  { session, force }: BuildContext,
  node: TableNode,
  loads: Load[],
  findings: Findings,
  rules: Rule[],
  castRules: Rule[],
): Promise<Check> {
  const ids = loads.map((load) => load.id);
  const read = sum(loads.map((load) => load.rows_read));
  const malformed = sum(loads.map((load) => load.rows_quarantined));
  const rejected =
    malformed +
    (await findings.rejectedIn(
      ids,
      castRules.map((rule) => rule.name),
    ));
  if (!rejectsTooMany(node, rejected, read)) return rejectedGate(node, force, rejected, read, '');

  const hits = (rule: Rule): number => findings.hits.get(rule.name) ?? 0;
  const [worst] = rules
    .filter((rule) => rule.action === 'quarantine' || castRules.includes(rule))
    .toSorted((a, b) => hits(b) - hits(a));
  if (worst && hits(worst) > malformed) {
    const samples = await findings.samples(worst.name);
    return {
      ...rejectedGate(node, force, rejected, read, describeSample(samples[0]!, worst)),
      samples,
      rules: castRules.map((rule) => rule.name),
    };
  }
  const samples = await select<{ file: string; line: number; reason: string }>(
    session,
    'SELECT file, line, reason, left(raw, 500) AS raw FROM audit.quarantine WHERE table_name = $1 AND load_id = ANY($2) ORDER BY id LIMIT 5',
    [bronzeTable(node.stream), ids],
  );
  const example = samples.slice(0, 1).map(({ file, line, reason }) => `For example, ${file}, line ${line}: ${reason}`);
  return { ...rejectedGate(node, force, rejected, read, example.join('')), samples };
}
