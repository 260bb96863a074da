// Checks a model's changed rows. Only a full build can show all rows that break a check, so one that fails asks for that.
import type { Check } from '../../catalog/audit.ts';
import type { ModelNode } from '../../definitions/nodes.ts';
import { DUPLICATE_KEY, isForeignKey } from '../../definitions/rules.ts';
import { dataColumns, FLAGS } from '../../definitions/service-columns.ts';
import type { Publication } from '../../plan/published.ts';
import { execute, selectOne, write } from '../../postgres/connection.ts';
import { columnList, ident, join, matching, relation, type Sql, sql } from '../../sql/sql.ts';
import type { Build, BuildContext } from '../candidate.ts';
import { createCandidate } from '../changes/applied.ts';
import { type ChangeSet, newRows, oldRows } from '../changes/change-set.ts';
import { compareRows, storeKeyless } from '../changes/compare.ts';
import { conservedPairs } from '../gold/checks.ts';
import { Findings } from '../quality/findings.ts';
import { judgeRules } from '../quality/verdicts.ts';
import { Obstacle } from './obstacle.ts';
import { columnAt } from './stage.ts';

const FAILS = 'A check fails, so all its rows are looked at.';

/** `changes` is the root stage's table of changes, if it has any, and its `_ctid` points into the file `filenode`. */
export async function checkChanges(
  context: BuildContext,
  node: ModelNode,
  published: Publication,
  { changes, filenode }: { changes: string | undefined; filenode: number },
): Promise<Omit<Build, 'shape'>> {
  const { session, workspace } = context;
  const names = published.shape.columns.map(({ name }) => name);
  const rules = node.rules.filter((rule) => !isForeignKey(rule));
  const named = names.map((name, at) => sql`${ident(columnAt(at))} AS ${ident(name)}`);
  const signed = changes
    ? sql`(SELECT _sign AS _change, _ctid AS _place, ${join(named)} FROM ${relation(changes)})`
    : sql`(SELECT 0 AS _change, ctid AS _place, * FROM ${relation(node.id)} WHERE false)`;
  const quarantining = rules.filter(({ action }) => action === 'quarantine').map(({ name }) => name);
  const isKept = sql`NOT ${ident(FLAGS)} && ${quarantining}::text[]`;
  const [coming, going] = [sql`_change > 0`, sql`_change < 0`].map(
    (side) => sql`(SELECT * FROM ${signed} _rows WHERE ${side} AND ${isKept})`,
  ) as [Sql, Sql];

  const key = columnList(node.key);
  const isRepeated = sql`EXISTS (SELECT FROM ${coming} _new GROUP BY ${key} HAVING count(*) > 1) OR EXISTS (
    SELECT FROM (SELECT ${key} FROM ${coming} _new EXCEPT SELECT ${key} FROM ${going} _gone) _new,
      LATERAL (SELECT FROM ${relation(node.id)} _old WHERE ${matching('_new', node.key, '_old')} OFFSET 0) _taken)`;
  const gaps = conservedPairs(node).map(({ column, input, sourceColumn }) => {
    const { table, changes: due, isView } = context.inputs.get(input)!;
    if (isView && table !== input) throw new Obstacle(`It conserves a sum of the view ${input}.`);
    const sum = (rows: Sql): Sql => sql`(SELECT coalesce(sum(${ident(sourceColumn)}::numeric), 0) FROM ${rows} _rows)`;
    const own = sql`(SELECT coalesce(sum(_change * ${ident(column)}::numeric), 0) FROM ${signed} _rows)`;
    return sql`${own} - ${due ? sql`(${sum(newRows(due))} - ${sum(oldRows(due))})` : sql`0`} <> 0`;
  });
  const found = await selectOne<{ rows: number; growth: number; isLost: boolean; hasFlags: boolean }>(
    session,
    sql`SELECT count(*)::float8 AS rows, bool_or(cardinality(${ident(FLAGS)}) > 0) AS "hasFlags",
      coalesce(sum(_change) FILTER (WHERE ${isKept}), 0)::float8 AS growth,
      bool_or(_change < 0 AND _place IS NULL AND ${isKept}) AS "isLost" FROM ${signed} _rows`,
  );
  if (found.isLost) throw new Obstacle('Something else has changed its table.');
  const tests = [...(node.key.length > 0 ? [isRepeated] : []), ...gaps];
  if (
    tests.length > 0 &&
    (await selectOne<{ fails: boolean }>(session, sql`SELECT ${join(tests, ' OR ')} AS fails`)).fails
  )
    throw new Obstacle(FAILS);

  const withdrawn = workspace.scratch(node.id, 'mended');
  const collect = async (side: Sql, purpose: string, store?: string): Promise<Findings> => {
    const table = workspace.scratch(node.id, purpose);
    const findings = new Findings(
      session,
      { findings: store ?? workspace.findings },
      { node, table, columns: dataColumns(published.shape.columns) },
      rules,
    );
    if (!found.hasFlags) return findings;
    if (store) await execute(session, sql`CREATE TABLE ${relation(store)} (LIKE ${relation(workspace.findings)})`);
    await write(
      session,
      sql`CREATE TABLE ${relation(table)} AS SELECT ${columnList(names)} FROM ${signed} _rows WHERE ${side} AND cardinality(${ident(FLAGS)}) > 0`,
    );
    await findings.quarantine();
    await findings.collectFlagged();
    return findings;
  };
  const [before, findings] = [
    await collect(sql`_change < 0`, 'unflagged', withdrawn),
    await collect(sql`_change > 0`, 'flagged'),
  ];
  const earlier = published.counts!;
  for (const { name } of rules) {
    const hits = (earlier.hits[name] ?? 0) + (findings.hits.get(name) ?? 0) - (before.hits.get(name) ?? 0);
    if (hits > 0) findings.hits.set(name, hits);
  }
  const quarantined = earlier.quarantined + findings.quarantined - before.quarantined;
  const flagged = earlier.flagged + findings.flagged - before.flagged;

  const total = published.rows! + found.growth;
  const verdicts = await judgeRules(node.id, rules, findings, total + quarantined);
  if (verdicts.some(({ status }) => status === 'failed')) throw new Obstacle(FAILS);

  const { rows } = found;
  const changeSet: ChangeSet =
    node.key.length > 0
      ? await compareRows(session, workspace, published, {
          upserts: coming,
          deletes: sql`(SELECT ${key} FROM ${going} _gone EXCEPT SELECT ${key} FROM ${coming} _new)`,
          rows,
        })
      : await storeKeyless(session, workspace, published, { inserts: coming, deletes: going, filenode, rows });
  await createCandidate(context, changeSet);
  const passed = [
    ...(node.key.length > 0 ? [{ name: DUPLICATE_KEY, failing_rows: 0 }] : []),
    ...conservedPairs(node).map(({ name }) => ({ name })),
  ];
  return {
    rows: { read: total + quarantined, out: total, quarantined, flagged },
    total,
    changes: { ...changeSet, mended: found.hasFlags ? withdrawn : null },
    counts: { hits: Object.fromEntries(findings.hits), quarantined, flagged },
    checks: [...passed.map((check): Check => ({ ...check, status: 'passed' })), ...verdicts],
    drift: [],
  };
}
