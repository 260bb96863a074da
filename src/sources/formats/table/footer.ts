import { count } from '../../../platform/wording.ts';
import { type DecodedRow, rowsOf } from '../../../warehouse/bronze/decode-batch.ts';
import type { Batch, PossibleTotal, Reject, RowEncoder } from '../../../warehouse/bronze/row-encoder.ts';
import type { ReadSettings } from '../settings.ts';
import { isBlank, isValue } from './cells.ts';

const TOTAL =
  /^((grand|sub) ?)?(totals?|sum|summe|gesamt(summe|ergebnis)?|totale|totaal|total (général|general|geral)|tổng( cộng)?|合计|合計|итого):?$/i;
const NOTE = /^((notes?|sources?|generated( on| by)?|exported( on| by)?):|[*†©] ?\p{L}|# )/iu;
const MOST_DETECTED = 8;
const REASON = 'It is a total or a note below the table. If it is data, set `footer_rows` to 0.';

/** Quarantines the totals and notes below a table, which would otherwise be summed with it and spoil its types. */
export async function* withoutFooter(
  batches: AsyncIterable<Batch>,
  { footer_rows: declared }: ReadSettings,
  encoder: RowEncoder,
): AsyncGenerator<Batch> {
  // One more than the footer, which must have a row above it.
  const wanted = (declared ?? MOST_DETECTED) + 1;
  const held: Batch[] = [];
  let heldRows = 0;
  for await (const batch of batches) {
    if (sizeOf(batch) === 0 && batch.fields === held.at(-1)?.fields) continue;
    held.push(batch);
    heldRows += sizeOf(batch);
    while (heldRows - sizeOf(held[0]!) >= wanted) {
      heldRows -= sizeOf(held[0]!);
      yield held.shift()!;
    }
  }

  const rows = held.flatMap((batch) => [...rowsOf(batch, batch.count - wanted)]).slice(-wanted);
  const lines = [...rows, ...held.flatMap((batch) => batch.rejects)].map(({ line }) => line).toSorted((a, b) => b - a);
  const from = declared === undefined ? footerStart(rows) : lines.slice(0, declared).at(-1);
  const rejectOf = ({ line, cells }: DecodedRow): Reject => ({
    line,
    raw: cells.join(String(encoder.detected.delimiter ?? ',')),
    reason: REASON,
  });
  const table = rows.filter(({ line }) => line < (from ?? Infinity));
  const layout = declared === undefined && layoutOfTotal(table);
  if (layout) encoder.possibleTotal = { ...rejectOf(table.at(-1)!), ...layout };
  if (from === undefined || !rows.some(({ line }) => line >= from)) return yield* held;

  const size = lines.filter((line) => line >= from).length;
  encoder.detected.footer_rows = size;
  if (declared === undefined)
    encoder.notes.push(
      `From line ${from}, ${count(size, 'row')} of totals or notes went to quarantine (see \`footer_rows\`).`,
    );
  for (const batch of held) {
    const footer = [...rowsOf(batch, batch.count - wanted)].filter(({ line }) => line >= from);
    yield {
      fields: batch.fields,
      rows: batch.rows.subarray(0, footer[0]?.start),
      count: batch.count - footer.length,
      rejects: [...batch.rejects, ...footer.map(rejectOf)],
    };
  }
}

function sizeOf(batch: Batch): number {
  return batch.count + batch.rejects.length;
}

/** Where the last row's figures are, if it looks like a total without a label. */
function layoutOfTotal(rows: DecodedRow[]): Pick<PossibleTotal, 'label' | 'figures'> | undefined {
  if (rows.length < 3) return undefined;
  const { cells } = rows.at(-1)!;
  const label = rows.at(-2)!.cells.findIndex((cell) => !isBlank(cell));
  const figures = cells.flatMap((cell, index) => (isBlank(cell) || cell!.trim() === '-' ? [] : [index]));
  const isLikeTotal = figures.length > 0 && figures.every((index) => index > label && isValue(cells[index]!));
  return label >= 0 && isLikeTotal ? { label, figures } : undefined;
}

function footerStart(rows: DecodedRow[]): number | undefined {
  const texts = rows.map(({ cells }) => cells.flatMap((cell) => (isBlank(cell) ? [] : [cell!.trim()])));
  let start = rows.length;
  // A note may run over several lines, each of one cell.
  for (let at = rows.length - 1; at > 0 && texts[at]!.length === 1 && texts[0]!.length > 2; at--)
    if (NOTE.test(texts[at]![0]!)) start = at;
  const isTotal = ([label = '', ...rest]: string[]): boolean =>
    TOTAL.test(label) && rest.some(isValue) && rest.every((cell) => cell === '-' || isValue(cell));
  // If Total comes up among the rows above too, it is a category.
  if (start > 2 && isTotal(texts[start - 1]!) && !texts.slice(0, start - 1).some(isTotal)) start--;
  return rows[start]?.line;
}
