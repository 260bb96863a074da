import type { Check } from '../../catalog/audit.ts';
import { selectRow } from '../../engines/engine.ts';
import type { Session } from '../../postgres/connection.ts';
import { columnList, type Sql, sql } from '../../sql/sql.ts';
import { samplesOf } from '../quality/findings.ts';
import { breaksReference } from '../quality/flags.ts';
import { keepsKeys, type Link } from '../quality/foreign-keys.ts';
import { judgeRules } from '../quality/verdicts.ts';
import type { Workspace } from '../workspace.ts';
import type { Cluster } from './cluster.ts';
import { storeSamples } from './findings.ts';
import { jobOf } from './job.ts';

/** Checks a blocking reference from a table on an engine. */
export async function checkLinkOnEngine(
  session: Session,
  workspace: Workspace,
  cluster: Cluster,
  link: Link,
): Promise<Check> {
  const { node, rule, child, parent, wasChecked } = link;
  const { columns, rows, newRows } = child.remote!;
  const job = await jobOf(cluster, node, { columns, key: node.key });
  const atRisk = (wasChecked && keepsKeys(link) && newRows) || rows;
  const isBroken = breaksReference(rule, { table: sql`(${parent.remote!.rows})`, key: parent.key });
  const broken = sql`SELECT ${columnList(columns.map(({ name }) => name))}, ${`,${rule.name}`} AS _flags
    FROM (${atRisk}) _row WHERE ${isBroken}`;
  const countOf = async (query: Sql): Promise<number> =>
    (await selectRow<[number]>(job.connection, sql`SELECT count(*) FROM (${query}) _rows`))[0];
  const amount = await countOf(broken);
  if (amount === 0) return { name: rule.name, status: 'passed', failing_rows: 0 };

  await workspace.open(session);
  await storeSamples(job, { session, workspace }, [rule], [{ rule, rows: broken }]);
  const hits = {
    hits: new Map([[rule.name, amount]]),
    lostHits: new Map(),
    lost: 0,
    hitsIn: () => 0,
    loadsBreaking: () => undefined,
    samples: () => samplesOf(session, workspace, node, rule.name),
  };
  return (await judgeRules(node.id, [rule], hits, await countOf(rows)))[0]!;
}
