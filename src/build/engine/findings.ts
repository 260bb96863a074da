// The rows that break a rule stay on the engine. The audit tables get a sample of them.
import type { Check } from '../../catalog/audit.ts';
import type { Rule } from '../../definitions/rules.ts';
import { selectRows } from '../../engines/engine.ts';
import { count } from '../../platform/wording.ts';
import { type Session, write } from '../../postgres/connection.ts';
import { join, json, relation, type Sql, sql } from '../../sql/sql.ts';
import type { Workspace } from '../workspace.ts';
import type { Job } from './job.ts';
import { hasFlag, textsOf, viewsOf } from './layout.ts';
import { causeOf, flagsIn } from './tally.ts';

const SAMPLED_ROWS = 100;
const SAMPLED_CHARACTERS = 1000;

export interface Store {
  session: Session;
  workspace: Workspace;
}

/** A cell as a sample shows it. Postgres stores no NUL. */
export function sampled(cell: string | null | undefined): string | null {
  return cell?.replaceAll('\0', '\uFFFD') ?? null;
}

/** Puts some of the rows that break each rule among the workspace's findings. */
export async function storeSamples(
  { connection, dialect, node, layout, cluster }: Job,
  { session, workspace }: Store,
  rules: Rule[],
  wanted: { rule: Rule; rows: Sql }[],
): Promise<void> {
  if (wanted.length === 0) return;
  const texts = textsOf(dialect, layout.columns).map(
    (text) => sql`substring(${text} FROM 1 FOR ${SAMPLED_CHARACTERS})`,
  );
  const queries = wanted.map(
    ({ rule, rows }, index) => sql`(SELECT ${index}, _flags, ${join(texts)} FROM (${rows}) _rows
      WHERE _flags IS NOT NULL AND ${hasFlag(rule.name)} LIMIT ${SAMPLED_ROWS})`,
  );
  const found = await selectRows<[number, string, ...(string | null)[]]>(connection, join(queries, ' UNION ALL '));
  const rest = `This is a sample: all are in ${viewsOf(cluster.spec.catalog, node.id).quarantine}.`;
  const findings = found.map(([index, flags, ...cells]) => {
    const { name: rule, complaint, column } = wanted[index]!.rule;
    const cause = causeOf(flagsIn(flags), rules);
    const record = Object.fromEntries(layout.columns.map(({ name }, at) => [name, sampled(cells[at])]));
    const outcome = !cause ? 'flagged' : cause === rule ? 'quarantined' : 'also';
    const reason = `The row ${complaint}. ${rest}`;
    return { table_name: node.id, rule, outcome, reason, column_name: column, value: column && record[column], record };
  });
  const store = relation(workspace.findings);
  await write(
    session,
    sql`INSERT INTO ${store} SELECT * FROM jsonb_populate_recordset(NULL::${store}, ${json(findings)})`,
  );
}

/** Fills the samples of some rules up with the published ones, whose rows are known to be still there. */
export async function keepSamples({ session, workspace }: Store, node: string, rules: Rule[]): Promise<void> {
  const store = relation(workspace.findings);
  const isOwn = sql`table_name = ${node} AND rule = ANY(${rules.map(({ name }) => name)}) AND NOT blocked`;
  await write(
    session,
    sql`INSERT INTO ${store} (table_name, rule, outcome, reason, column_name, value, record)
      SELECT ${node}, rule, outcome, reason, column_name, value, record FROM (
        SELECT *, row_number() OVER (PARTITION BY rule ORDER BY id DESC) AS place FROM (
          SELECT id, rule, 'flagged' AS outcome, NULL AS reason, column_name, value, record FROM audit.anomalies WHERE ${isOwn}
          UNION ALL SELECT id, rule, 'quarantined', reason, NULL, NULL, raw::jsonb FROM audit.quarantine WHERE ${isOwn}) kept) numbered
      WHERE place + (SELECT count(*) FROM ${store} WHERE table_name = ${node} AND rule = numbered.rule) <= ${SAMPLED_ROWS}`,
  );
}

/** Has the check of a rule that rows broke say where all of them are. */
export function withWhereabouts({ cluster, node }: Job, check: Check, rule: Rule): Check {
  if (check.status !== 'flagged') return check;
  const views = viewsOf(cluster.spec.catalog, node.id);
  const view = rule.action === 'quarantine' ? views.quarantine : views.rows;
  const message = `${count(check.failing_rows!, 'row')} broke ${rule.name}. The audit tables show up to ${SAMPLED_ROWS}, and ${view} has all, by their _flags.`;
  return { ...check, message };
}
