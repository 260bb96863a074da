import type { Fault } from '../platform/errors.ts';
import { fingerprint } from '../platform/hash.ts';
import { analyzeQuery } from '../sql/analyze.ts';
import { shorten, splitName } from '../sql/naming.ts';
import { relation, sql } from '../sql/sql.ts';
import type { GraphNode, ModelNode } from './nodes.ts';

export const VALID_FROM = 'valid_from';
export const VALID_TO = 'valid_to';

export function historyIdOf(id: string): string {
  const { schema, name } = splitName(id);
  return `${schema}.${shorten(`${name}_history`)}`;
}

/**
 * A node for each table that keeps its history. It is a model in the table's own schema, so it is published, read and
 * delivered like any other. Its SQL serves only lineage: its rows are built from its earlier versions as well.
 */
export function historyNodes(nodes: GraphNode[], faults: Fault[]): ModelNode[] {
  return nodes
    .filter(({ spec }) => spec.history)
    .map((parent) => {
      const id = historyIdOf(parent.id);
      const path = `${parent.path}.history`;
      if (nodes.some((other) => other.id === id))
        faults.push({ path, message: `The history would be ${id}, which is another table's name.` });
      const query = sql`SELECT *, NULL::timestamptz AS valid_from, NULL::timestamptz AS valid_to FROM ${relation(parent.id)}`;
      const key = [...parent.key, VALID_FROM];
      const spec = { sql: query.inlined(), key, description: `Every version of each row of ${parent.id}.` };
      return {
        id,
        path,
        layer: 'gold',
        historyOf: parent.id,
        spec,
        key,
        query: analyzeQuery(spec.sql),
        rules: [],
        checks: [],
        userSql: new Map(),
        inputs: [parent.id],
        definition: fingerprint(spec),
      };
    });
}
