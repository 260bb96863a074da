import type { BuildContext } from '../build/candidate.ts';
import { modelDerivation } from '../build/derivation.ts';
import { prepareQuery, withoutServiceColumns } from '../build/gold/query.ts';
import type { ModelNode } from '../definitions/nodes.ts';
import type { Shape } from '../plan/published.ts';
import { CupelError } from '../platform/errors.ts';
import { deriveLineage } from './derive.ts';
import { traceDropped } from './dropped.ts';
import { type Origin, suppliesValue } from './sql/origins.ts';

/** The columns of the audit tables that can hold any table's cells. */
const CELLS_IN_AUDIT: Record<string, string[]> = {
  'audit.alerts': ['data'],
  'audit.anomalies': ['value', 'record', 'message'],
  'audit.checks': ['message', 'samples'],
  'audit.loads': ['columns', 'notes'],
  'audit.quarantine': ['raw'],
};
const ENVIRONMENT_PREFIX = /^\w+_(?=(silver|gold)\.)/;

/** Refuses a model that would take dropped values from where they are still stored: bronze, audit or an environment. */
export async function refuseDroppedReads({ session, inputs, workspace }: BuildContext, node: ModelNode): Promise<void> {
  if (node.historyOf || node.engine || !node.drops?.length) return;
  const { reads, outputs, spelled } = await prepareQuery(session, node, inputs, (text) =>
    workspace.withPublishedNames(text),
  );
  const shape: Shape = {
    kind: 'table',
    key: [],
    columns: withoutServiceColumns(outputs).map((name) => ({ name, type: 'text' })),
    derivation: modelDerivation(node, reads, outputs, spelled),
  };
  const { fields } = (await deriveLineage(session, new Map([[node.id, shape]]))).get(node.id)!;
  const dropped = await traceDropped(session, node.drops);
  const isDropped = ({ role, table = '', column = '' }: Origin): boolean => {
    if (!suppliesValue(role) || inputs.has(table)) return false;
    const exposures = dropped.get(table.replace(ENVIRONMENT_PREFIX, ''))?.exposures ?? [];
    return CELLS_IN_AUDIT[table]?.includes(column) ?? exposures.some((one) => one.column === column);
  };
  const origin = fields.flatMap(({ origins }) => origins).find(isDropped);
  if (!origin) return;
  throw new CupelError(
    'invalid_definition',
    `${node.path}.sql: It would publish ${origin.table}.${origin.column}, which can hold the values of a column with drop: true. Select the other columns by name.`,
  );
}
