// What dry runs and environments do with the nodes on an engine.
import type { EngineResult } from '../../build/candidate.ts';
import type { Clusters } from '../../build/engine/cluster.ts';
import { sampled } from '../../build/engine/findings.ts';
import { publishedRows, textsOf, visibleColumns, withoutQuarantine } from '../../build/engine/layout.ts';
import { FLAGS } from '../../definitions/service-columns.ts';
import { selectRows } from '../../engines/engine.ts';
import { allFinished } from '../../platform/collections.ts';
import { EMPTY, join, matching, relation, type Sql, sql } from '../../sql/sql.ts';
import { flagsIn } from '../../build/engine/tally.ts';
import type { Release } from '../release.ts';
import { requireFree } from './write.ts';

export interface RowSample {
  change: 'insert' | 'update' | 'delete';
  before: Record<string, string | null> | null;
  after: Record<string, string | null> | null;
}

/** Up to `most` of each kind of change that publishing a release would make. */
export async function sampleOnEngine(
  { before }: Release,
  { job, changes, readable }: EngineResult,
  most: number,
): Promise<RowSample[]> {
  const { connection, dialect, layout } = job;
  const names = [...layout.columns.map(({ name }) => name), FLAGS];
  const textOf = (alias: Sql): Sql =>
    dialect.jsonList([...textsOf(dialect, layout.columns, alias), sql`${alias}._flags`]);
  const cellsOf = (text: string | null): RowSample['before'] => {
    const cells = text === null ? undefined : (JSON.parse(text) as (string | null)[]);
    if (!cells) return null;
    return Object.fromEntries(
      names.map((name, at) => [name, name === FLAGS ? `{${flagsIn(cells[at]!).join()}}` : sampled(cells[at])]),
    );
  };
  const sample = async (change: RowSample['change']): Promise<RowSample[]> => {
    const rows = changes
      ? sql`SELECT * FROM ${relation(changes.table)} WHERE NOT _quarantined AND _change = ${change}`
      : readable.rows;
    const old = change === 'update' ? sql`(${withoutQuarantine(publishedRows(before!))}) _old JOIN` : EMPTY;
    const found = await selectRows<[string, string]>(
      connection,
      sql`SELECT ${join([textOf(sql`_new`), textOf(change === 'update' ? sql`_old` : sql`_new`)])}
        FROM ${old} (${rows} LIMIT ${most}) _new ${change === 'update' ? sql`ON ${matching('_old', layout.key, '_new')}` : EMPTY} ORDER BY 1`,
    );
    return found.map(([own, earlier]) => ({
      change,
      before: cellsOf(change === 'insert' ? null : earlier),
      after: cellsOf(change === 'delete' ? null : own),
    }));
  };
  const counts = { insert: changes?.inserted ?? 1, update: changes?.updated, delete: changes?.deleted };
  const kinds = (['insert', 'update', 'delete'] as const).filter((change) => counts[change]);
  return (await allFinished(kinds.map(sample))).flat();
}

/** Replaces an environment's copies of the `nodes` that are on engines. */
export async function copyToEnvironment(
  clusters: Clusters,
  environment: string,
  nodes: string[],
  releases: Release[],
): Promise<void> {
  const copies = releases.flatMap(({ node, remote }) =>
    remote ? [{ ...remote, node: node.id, name: `${remote.job.cluster.spec.catalog}.${environment}_${node.id}` }] : [],
  );
  for (const { job, name } of copies) await requireFree(job.cluster, name);
  await allFinished(
    copies.map(({ job: { cluster }, readable: { columns, rows }, node, name }) =>
      cluster.create(
        { name, kind: 'table', node, environment },
        sql`CREATE OR REPLACE TABLE ${relation(name)} AS SELECT ${visibleColumns(cluster.dialect, columns)} FROM (${rows}) _rows`,
      ),
    ),
  );
  await dropCopies(clusters, { environment, node: { in: nodes }, name: { notIn: copies.map(({ name }) => name) } });
}

export async function dropCopies(
  clusters: Clusters,
  which: { environment: string; node?: { in: string[] }; name?: { notIn: string[] } },
): Promise<void> {
  if (clusters.names.length === 0) return;
  const copies = await clusters.database.catalog.engineObject.findMany({
    where: { ...which, engine: { in: clusters.names } },
  });
  await allFinished(copies.map((copy) => clusters.get(copy.engine).drop(copy)));
}
