import { type GraphNode, isManaged, sqlOfRows } from '../definitions/nodes.ts';
import type { UserSql } from '../sql/analyze.ts';
import type { State } from './state.ts';

/** Why a node's rows can change although its definition and inputs have not. */
export function whyAlwaysBuilt(node: GraphNode, state: Pick<State, 'functions'>): string | undefined {
  return whyUnrepeatable(sqlOfRows(node), state);
}

/** Why some SQL can give another result although no node that it reads has changed. */
export function whyUnrepeatable(pieces: UserSql[], { functions }: Pick<State, 'functions'>): string | undefined {
  for (const sql of pieces) {
    const table = sql.relations.find(({ parts }) => !isManaged(parts));
    if (table) return `It reads ${table.parts.join('.')}, whose changes Cupel does not follow.`;
    if (sql.readsClock) return 'It reads the clock, as now() and current_date do, or takes a sample.';
    const call = sql.functions.find(({ parts }) => !functions.get(parts.at(-1)!)?.isRepeatable);
    if (call) return `It calls ${call.parts.join('.')}(), which may give another result each time.`;
  }
  return undefined;
}
