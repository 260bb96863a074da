import Type, { type Static } from 'typebox';
import { Instant, Nullable } from '../../definitions/api-types.ts';
import { Closed, OneOf, Titled } from '../../definitions/common.ts';
import type { Catalog } from '../../postgres/database.ts';

export const RunFindings = Titled('RunFindings', {
  checks: Type.Array(
    Closed({
      table_name: Type.String(),
      name: Type.String(),
      status: OneOf(['flagged', 'failed', 'overridden']),
      failing_rows: Nullable(Type.Integer()),
    }),
    { description: 'The checks that did not pass.' },
  ),
  warnings: Type.Array(
    Closed({
      table_name: Type.String(),
      rule: Type.String(),
      column_name: Nullable(Type.String()),
      message: Nullable(Type.String()),
      found_at: Instant,
    }),
    { description: 'The first warning of each monitor about each column.' },
  ),
});
export type RunFindings = Static<typeof RunFindings>;

/** What a run's summary needs beyond its steps. */
export async function readFindings(catalog: Catalog, run_id: string): Promise<RunFindings> {
  const checks = await catalog.check.findMany({
    where: { run_id, status: { not: 'passed' } },
    select: { table_name: true, name: true, status: true, failing_rows: true },
    orderBy: [{ table_name: 'desc' }, { name: 'asc' }],
  });
  const warnings = await catalog.anomaly.findMany({
    where: { run_id, monitor: true },
    distinct: ['table_name', 'rule', 'column_name'],
    select: { table_name: true, rule: true, column_name: true, message: true, found_at: true },
    orderBy: { id: 'asc' },
  });
  return {
    checks: checks as RunFindings['checks'],
    warnings: warnings.map((warning) => ({ ...warning, found_at: warning.found_at.toISOString() })),
  };
}
