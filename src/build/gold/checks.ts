import type { Check } from '../../catalog/audit.ts';
import type { ModelNode } from '../../definitions/nodes.ts';
import { DUPLICATE_KEY } from '../../definitions/rules.ts';
import { groupBy } from '../../platform/collections.ts';
import { count, percent } from '../../platform/wording.ts';
import { select, type Session } from '../../postgres/connection.ts';
import { columnList, ident, join, relation, type Sql, sql, textRecord } from '../../sql/sql.ts';
import type { BuildContext } from '../candidate.ts';
import { addPrimaryKey, tryConstraint } from '../quality/keys.ts';

export const KEY_SAMPLES = 5;
const FAN_OUT_ADVICE = 'Aggregate each joined table to one row per key before joining it.';

/** A repeated key means that the query is wrong, so the check blocks instead of choosing one of the rows. */
export async function checkKey(session: Session, node: ModelNode, table: string, rows: number): Promise<Check> {
  if (await tryConstraint(session, addPrimaryKey(table, node.key))) return judgeKey(node, rows, []);
  const alias = sql`_model`;
  const samples = await select<RepeatedKey>(
    session,
    sql`SELECT ${textRecord(node.key, alias)} AS record,
       count(*)::integer AS copies, (sum(count(*) - 1) OVER ())::integer AS surplus
     FROM ${relation(table)} ${alias} GROUP BY ${columnList(node.key, alias)} HAVING count(*) > 1 ORDER BY 2 DESC LIMIT ${KEY_SAMPLES}`,
  );
  // If no key is repeated, the constraint failed on a NULL, which the rule missing_key reports.
  return judgeKey(node, rows, samples);
}

/** `surplus` is how many rows the whole table has too many. */
interface RepeatedKey {
  record: object;
  copies: number;
  surplus: number;
}

export function judgeKey(node: ModelNode, rows: number, samples: RepeatedKey[]): Check {
  if (!samples[0]) return { name: DUPLICATE_KEY, status: 'passed', failing_rows: 0 };
  const { surplus } = samples[0];
  return {
    name: DUPLICATE_KEY,
    status: 'failed',
    failing_rows: surplus,
    samples: samples.map(({ record, copies }) => ({ record, copies })),
    message:
      `${node.id} has ${count(rows, 'row')} for ${count(rows - surplus, 'value')} of its key (${node.key.join(', ')}), ` +
      `as happens with a fan-out, where a join matches several rows. ${FAN_OUT_ADVICE}`,
  };
}

/** Each column of the model whose sum must equal that of an input's column, with the name of that check. */
export function conservedPairs(
  node: ModelNode,
): Record<'name' | 'column' | 'source' | 'input' | 'sourceColumn', string>[] {
  return Object.entries(node.spec.conserves ?? {}).map(([column, source]) => {
    const dot = source.lastIndexOf('.');
    return {
      name: `${column}_conserved`,
      column,
      source,
      input: source.slice(0, dot),
      sourceColumn: source.slice(dot + 1),
    };
  });
}

/** Compares the sums that must agree, exactly, with one scan of each table. */
export async function checkConservation(
  { session, inputs }: BuildContext,
  node: ModelNode,
  table: string,
): Promise<Check[]> {
  const pairs = conservedPairs(node);
  if (pairs.length === 0) return [];
  const sums = (from: string, some: typeof pairs, side: 'column' | 'sourceColumn'): Sql =>
    sql`(SELECT ARRAY[${join(some.map((pair) => sql`coalesce(sum(${ident(pair[side])}::numeric), 0)`))}] FROM ${relation(from)})`;
  const groups = [...groupBy(pairs, ({ input }) => input)];
  const ordered = groups.flatMap(([, some]) => some);
  const ownSums = sums(table, ordered, 'column');
  const dueSums = groups.map(([input, some]) => sums(inputs.get(input)!.table, some, 'sourceColumn'));
  const results = await select<{ own: string; due: string; gap: string }>(
    session,
    sql`SELECT own, due, own - due AS gap FROM unnest(${ownSums}, ${join(dueSums, ' || ')}) WITH ORDINALITY sums(own, due, n) ORDER BY n`,
  );

  return pairs.map((pair) => judgeConservation(node, pair, results[ordered.indexOf(pair)]!));
}

/** The sums and their difference are exact numbers, as text. */
export function judgeConservation(
  node: ModelNode,
  { name, column, source }: ReturnType<typeof conservedPairs>[number],
  { own, due, gap }: Record<'own' | 'due' | 'gap', string>,
): Check {
  if (/^-?[0.]+$/.test(gap)) return { name, status: 'passed' };
  const isHigh = Math.abs(Number(own)) > Math.abs(Number(due));
  const size =
    Number(due) === 0
      ? ''
      : `, ${percent(Math.abs(Number(gap)), Math.abs(Number(due)))} too ${isHigh ? 'high' : 'low'}`;
  const cause = isHigh
    ? `That is the mark of a fan-out, where a join repeats rows. ${FAN_OUT_ADVICE}`
    : 'A filter or an inner join drops rows.';
  return {
    name,
    status: 'failed',
    message: `${node.id}: ${column} sums to ${own} but ${source} sums to ${due}${size}. ${cause}`,
  };
}
