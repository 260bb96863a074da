// Where a read by cursor starts. Each run leaves a mark: the greatest cursor that it saw, and how many rows were below
// that. If more rows are below a mark now, they came late, and the read goes back to the mark before.
import { type Connection, type Dialect, selectRow } from '../../engines/engine.ts';
import type { CursorMark, EngineState } from '../../plan/published.ts';
import { join, type Sql, sql } from '../../sql/sql.ts';

const MOST_MARKS = 8;

export interface CursorSurvey {
  /** The least cursor to read. Missing if that is any. */
  start: Sql | undefined;
  /** The least cursor that the source has had in every run. */
  floor: string | undefined;
  /** The marks for the next run. */
  marks(): Promise<CursorMark[]>;
}

/** `cursors` is a query of the source's `_cursor`. Call this before the rows are read, so that none counts as seen too early. */
export async function surveyCursor(
  connection: Connection,
  dialect: Dialect,
  { cursors, type }: { cursors: Sql; type: string },
  { marks: earlier = [], floor }: Pick<EngineState, 'marks' | 'floor'>,
): Promise<CursorSurvey> {
  const values = earlier.map(({ value }) => dialect.fromText(sql`${value}`, type));
  const isFurther = values.length > 0 ? sql`max(_cursor) > ${values.at(-1)}` : sql`true`;
  const counts = values.map((value) => sql`, count(*) - count(CASE WHEN _cursor >= ${value} THEN 1 END)`);
  const least = sql`coalesce(min(_cursor), ${values.at(-1) ?? sql`NULL`})`;
  const hasRisen = floor === undefined ? sql`true` : sql`${least} > ${dialect.fromText(sql`${floor}`, type)}`;
  const [total, greatest, risen, ...below] = await selectRow<[number, string | null, string | null, ...number[]]>(
    connection,
    sql`SELECT count(*), CASE WHEN ${isFurther} THEN ${dialect.asText(sql`max(_cursor)`, type)} END,
        CASE WHEN ${hasRisen} THEN ${dialect.asText(least, type)} END ${join(counts, '')}
      FROM (${cursors}) _rows`,
  );
  const late = earlier.findIndex(
    (mark, index) => below[index]! - (below[index - 1] ?? 0) > mark.below - (earlier[index - 1]?.below ?? 0),
  );
  return {
    start: values[(late < 0 ? values.length : late) - 1],
    floor: risen ?? floor,
    async marks() {
      const kept = earlier.map(({ value }, index) => ({ value, below: below[index]! }));
      if (greatest === null) return kept;
      const last = sql`SELECT count(*) FROM (${cursors}) _rows WHERE _cursor >= ${dialect.fromText(sql`${greatest}`, type)}`;
      const [atLast] = await selectRow<[number]>(connection, last);
      return [...kept, { value: greatest, below: total - atLast }].slice(-MOST_MARKS);
    },
  };
}
