import { bronzeRows, isDistinct, type TableNode } from '../../definitions/nodes.ts';
import { comparesOwnRows, DUPLICATE_KEY, isForeignKey, MISSING_KEY, type Rule } from '../../definitions/rules.ts';
import { SERVICE_COLUMNS } from '../../definitions/service-columns.ts';
import { hasChanges, type Load } from '../../plan/loads.ts';
import { inPublishedOrder } from '../../plan/published.ts';
import { sum } from '../../platform/collections.ts';
import { CupelError } from '../../platform/errors.ts';
import { execute, selectOne, type Session, transaction } from '../../postgres/connection.ts';
import { EMPTY, relation, sql } from '../../sql/sql.ts';
import { analyze, createTableClause } from '../candidate.ts';
import type { ChangeSet } from '../changes/change-set.ts';
import { compareIfUnique } from '../changes/compare.ts';
import { Findings } from '../quality/findings.ts';
import { flagBrokenReferences } from '../quality/flags.ts';
import { addPrimaryKey, tryConstraint } from '../quality/keys.ts';
import { currentRows, idsInOrder, idsOf, inLoads } from './bronze-rows.ts';
import type { TableContext } from './context.ts';
import { deduplicate, duplicateKeyRule, type Losses } from './deduplicate.ts';
import { locateFailingRow } from './failing-row.ts';
import { indexesToFit, quarantineForIndexes } from './indexes.ts';
import { silverQuery } from './select.ts';

/** A table of this size outlasts the steps beside it, and would leave the other cores idle. */
const PARALLEL_ROWS = 2_000_000;
const SORT_IN_PARALLEL = sql`SET LOCAL max_parallel_maintenance_workers TO DEFAULT; `;

/** Some loads of a stream, cast and checked, in a table with one row for each key. */
export interface Staged extends Losses {
  table: string;
  loads: Load[];
  /** The ids of the `loads` that the published table was not built from. */
  arrived: number[];
  findings: Findings;
  rules: Rule[];
  /** The rules whose failures count toward `max_rejected`. */
  castRules: Rule[];
  read: number;
  /** If the whole table has been compared with the published one on the way. */
  compared?: ChangeSet | undefined;
}

/** Casts the loads into `table`, quarantines the rows that break a rule, and keeps one row for each key. */
export async function stageLoads(context: TableContext, loads: Load[], table: string): Promise<Staged> {
  const { session, workspace, published, node, columns, step } = context;
  const names = columns.map((column) => column.name);
  const indexes = await indexesToFit(context, names);
  const order = inPublishedOrder([...names, ...SERVICE_COLUMNS], published);
  const { query, castRules, sizeRules } = silverQuery(node, columns, loads, order, { indexes });
  const landed = sum(loads.map((load) => load.rows_loaded));
  const create = (): Promise<number> =>
    workspace.guard.createTable(
      session,
      { node, tables: [bronzeRows(node.stream)] },
      createTableClause(context, landed),
      table,
      query,
    );
  const isHuge = node.userSql.size === 0 && landed >= PARALLEL_ROWS;
  // Bronze also holds the file's earlier versions, and has no statistics that would make Postgres skip them.
  const skipsVersions = step.method === 'full' && published && node.stream.mode === 'replace';
  if (skipsVersions) await execute(session, sql`SET enable_seqscan = off`);
  const built = await (isHuge ? inParallel(session, create) : create())
    .finally(() => skipsVersions && execute(session, sql`RESET enable_seqscan`))
    .catch(async (error: unknown) => Promise.reject(await locateFailingRow(context, loads, error)));
  await analyze(session, table, names.length);
  const { read, current } = await countRead(session, node, loads, built);

  const rules = [
    ...castRules,
    ...sizeRules,
    ...node.rules.filter((rule) => !isForeignKey(rule)),
    ...(node.key.length > 0 ? [duplicateKeyRule(node)] : []),
  ];
  const findings = new Findings(session, workspace, { node, table, columns: names }, rules);
  await flagBrokenReferences(context, node, table);
  const addKey = sql`${isHuge ? SORT_IN_PARALLEL : EMPTY}${addPrimaryKey(table, node.key)}`;
  const tryKey = async (): Promise<boolean> => node.key.length === 0 || tryConstraint(session, addKey);
  const comparesFirst =
    step.method === 'full' && step.needsNoKey && !rules.some((rule) => comparesOwnRows(rule, node.id));
  let compared: ChangeSet | undefined;
  // Where all rules are about the key, adding it shows that no row breaks one, which spares a scan.
  const isKeyFirst =
    !comparesFirst && node.key.length > 0 && rules.every(({ name }) => name === MISSING_KEY || name === DUPLICATE_KEY);
  let hasKey = isKeyFirst && (await tryKey());
  if (hasKey) findings.noteNoFlags();
  else {
    await quarantineForIndexes(context, indexes, table, findings);
    if (comparesFirst) compared = await compareIfUnique(session, workspace, published!, built - findings.quarantined);
    if (!isKeyFirst || findings.quarantined > 0) hasKey = compared !== undefined || (await tryKey());
  }
  const known = new Set(published?.loads);
  const arrived = idsOf(loads).filter((id) => !known.has(id));
  let losses = { duplicates: 0, superseded: 0 };
  if (!hasKey) {
    const events = idsOf(loads.filter((load) => load.events));
    losses = await deduplicate(context, table, findings, { all: idsInOrder(loads), arrived, events });
    await findings.quarantine();
    await execute(session, addKey);
  }
  return {
    table,
    loads,
    arrived,
    findings,
    rules,
    castRules: castRules.filter((rule) => !rule.isSourceError),
    read,
    compared,
    duplicates: current - built + losses.duplicates,
    superseded: read - current + losses.superseded,
  };
}

/** Has workers cast the rows while the session stores them. */
function inParallel(session: Session, create: () => Promise<number>): Promise<number> {
  return transaction(session, async () => {
    await execute(session, sql`SET LOCAL max_parallel_workers_per_gather = 1`, sql`SET LOCAL parallel_tuple_cost = 0`);
    return create();
  });
}

/** Records the findings of the rows that remain. */
export async function finishStage(context: TableContext, { loads, findings }: Staged): Promise<void> {
  const { node } = context;
  await findings.collectFlagged();
  // A row whose `latest_by` could not be read may well have been the latest.
  const { latest_by } = node.spec;
  const warning = `A row lost to another of its key, as its ${latest_by} could not be read.`;
  if (latest_by) await findings.warnOfLost(`${latest_by}_cast`, warning);
  await findings.attachRawText(bronzeRows(node.stream), idsOf(loads));
}

interface Counts {
  read: number;
  /** Of the rows read, those that are not deletes and that no later change replaces. */
  current: number;
}

/** Confirms that bronze still holds every row that its loads put there. */
async function countRead(session: Session, node: TableNode, loads: Load[], built: number): Promise<Counts> {
  const bronze = bronzeRows(node.stream);
  const landed = sum(loads.map((load) => load.rows_loaded));
  if (built === landed && !hasChanges(loads)) return { read: landed, current: landed };
  const countCurrent = hasChanges(loads) ? sql`(SELECT count(*) FROM ${currentRows(node, loads)})` : sql`count(*)`;
  const { read, current } = await selectOne<Counts>(
    session,
    sql`SELECT count(*)::float8 AS read, ${countCurrent}::float8 AS current
     FROM ${relation(bronze)} WHERE ${inLoads(loads)}`,
  );
  if (read === landed) {
    if (built === current || (built < current && isDistinct(node))) return { read, current };
    const message = 'A `using` expression must give one value for each row. To split rows, use a model.';
    throw new CupelError('invalid_definition', `${node.path}.columns: ${message}`);
  }
  throw new CupelError(
    'check_failed',
    `${bronze} holds ${read} rows of the current loads, but ${landed} were landed: it was changed by hand. ` +
      'Delete the source with drop=true and define it again, to load it afresh.',
  );
}
