import { selectOne, type Session } from '../../platform/connection.ts';
import { ident, relation } from '../../sql/quote.ts';
import { castOf } from '../values/cast.ts';
import { decideColumn } from '../values/decide.ts';
import { isNumberType } from '../values/formats.ts';
import type { LoadColumn } from './loads.ts';
import type { PossibleTotal } from './row-encoder.ts';

/** The noise of adding binary fractions, and what rounding each figure for display may add up to. */
const [NOISE, ROUNDING] = [1e-12, 1e-3];
/** A few round numbers add up by chance, as the ids 1, 2 and 3 do. */
const TELLING = { terms: 4, digits: 3 };

/**
 * Compares a landed row with the sums of the rows above it. It is `certain` to be their total if it alone lacks a
 * label and each of its figures is the sum, one of them beyond chance. It is `likely` if one at least comes close.
 */
export async function judgeTotal(
  session: Session,
  table: string,
  loadId: number,
  columns: LoadColumn[],
  { line, label, figures }: PossibleTotal,
): Promise<'certain' | 'likely' | undefined> {
  const numbers = figures.flatMap((index) => numberIn(columns[index]!) ?? []);
  if (numbers.length === 0) return undefined;
  const gaps = numbers.map(
    // The sum of a single number is no more than a repeated value.
    (_number, n) => `CASE WHEN count(nullif(_${n}, 0)) FILTER (WHERE _line < $2) > 1 THEN
      abs(1 - max(_${n}) FILTER (WHERE _line = $2) / nullif(sum(_${n}) FILTER (WHERE _line < $2), 0)) END`,
  );
  const equal = numbers.map(
    (_number, n) => `max(_${n}) FILTER (WHERE _line = $2) = coalesce(sum(_${n}) FILTER (WHERE _line < $2), 0)`,
  );
  const telling = numbers.map(
    (_number, n) => `count(nullif(_${n}, 0)) FILTER (WHERE _line < $2) >= ${TELLING.terms}
      OR length(btrim(translate(max(_${n}) FILTER (WHERE _line = $2)::text, '-.', ''), '0')) >= ${TELLING.digits}`,
  );
  const found = await selectOne<{ gaps: (string | null)[]; equal: (boolean | null)[]; isTelling: boolean | null }>(
    session,
    `SELECT ARRAY[${gaps.join(', ')}]::text[] AS gaps, ARRAY[${equal.join(', ')}] AS equal, ${telling.join(' OR ')} AS "isTelling"
     FROM (SELECT _line, ${numbers.map((number, n) => `${number} AS _${n}`).join(', ')}
           FROM ${relation(table)} WHERE _load_id = $1 OFFSET 0) _numbers`,
    [loadId, line],
  );
  const isWithin = (share: number, n: number): boolean => Number(found.gaps[n] ?? Infinity) <= share;
  if (!figures.some((_index, n) => isWithin(ROUNDING, n))) return undefined;
  const addsUp = figures.every((_index, n) => found.equal[n] || isWithin(NOISE, n));
  return addsUp && found.isTelling && (columns[label]!.empty ?? 0) <= 1 ? 'certain' : 'likely';
}

/** SQL for a column's cells as numbers, if that is what they are but for a few. */
function numberIn(column: LoadColumn): string | undefined {
  const { pin, readings } = decideColumn([{ ...column, strays: undefined }]);
  if (!isNumberType(pin.type ?? '')) return undefined;
  return `(${castOf(ident(column.name), { ...column, reading: readings[0]! }, { type: 'numeric', declared: false })})::numeric`;
}
