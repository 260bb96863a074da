// Finds the rows that turn a published table into its candidate. Rows with a key are matched by it. The others, and
// those in quarantine, have only their number of copies.
import { columnList, EMPTY, ident, join, matching, relation, type Sql, sql } from '../../sql/sql.ts';
import type { ChangeCounts } from '../changes/change-set.ts';
import type { Job } from './job.ts';
import { cellsOf, isRestated, rowText, storedColumns } from './layout.ts';
import { type Batch, countRows, rowsOf } from './tally.ts';

/**
 * A table with a row for each change. `_change` is insert, update or delete; `again` for a copy that stays where others
 * of it go, as no statement can tell them apart; or `superseded` for a row that loses to the published one.
 */
export interface EngineChanges extends ChangeCounts {
  table: string;
  /** The rows that come, and, with a negative size, those that go. */
  batches: Batch[];
  superseded: Batch[];
  /** The published rows that go. No row is `among` two of these. */
  closings: Closing[];
  /** A query of the rows that are written. */
  written: Sql;
}

interface Closing {
  /** A condition that takes no join, and by which the engine can skip files. */
  among: Sql;
  /** Which of those rows go. It is given the name that they go by. */
  goes: (alias: string) => Sql;
}

export interface Sides {
  /** Queries of stored rows. */
  before: Sql;
  after: Sql;
  hasQuarantine: boolean;
  /** Set if `after` only adds to the table. */
  adding?: {
    /** Holds for each published row that has a key of `after`. */
    range: Sql;
    /** Holds for each published row that `after` may repeat. */
    window: Sql;
    /** Of two rows with one key, the one with the greater values in these columns stays. */
    latest: string[];
  };
}

const [OLD, NEW] = [sql`_old`, sql`_new`];

export async function compareOnEngine(job: Job, sides: Sides): Promise<EngineChanges> {
  const { cluster, dialect, node, layout } = job;
  const isKeyed = layout.key.length > 0;
  const parts = [
    ...(isKeyed ? [byKey(job, sides)] : []),
    ...(!isKeyed || sides.hasQuarantine ? [byCopies(job, sides, isKeyed ? sql`_quarantined` : sql`true`)] : []),
  ];
  const { table, rows } = await cluster.createTable(node.id, join(parts, ' UNION ALL '));
  const changes = relation(table);
  const replaces = sql`_text IS NULL AND _change IN ('update', 'delete')`;
  const { batches, range } =
    rows === 0
      ? { batches: [], range: EMPTY }
      : await countRows(job, sql`SELECT * FROM ${changes}`, {
          change: sql`_change`,
          oldFlags: sql`_old_flags`,
          spanning: replaces,
        });
  const of = (...kinds: string[]): Batch[] => batches.filter(({ change }) => kinds.includes(change));
  const inTable = (change: string): number => rowsOf(of(change), ({ isQuarantined }) => !isQuarantined);
  const isByKey = ({ isQuarantined }: Batch): boolean => isKeyed && !isQuarantined;
  const closings: EngineChanges['closings'] = [];
  if (of('update', 'delete').some(isByKey)) {
    closings.push({
      among: sql`NOT _quarantined AND ${range}`,
      goes: (alias) =>
        sql`EXISTS (SELECT 1 FROM ${changes} _gone WHERE ${replaces} AND ${matching(alias, layout.key, '_gone')})`,
    });
  }
  if (!of('delete').every(isByKey)) {
    const texts = sql`SELECT _text FROM ${changes} WHERE _text IS NOT NULL AND _change = 'delete'`;
    closings.push({
      among: isKeyed ? sql`_quarantined` : sql`true`,
      goes: () => sql`${rowText(dialect, layout)} IN (${texts})`,
    });
  }
  return {
    table,
    inserted: inTable('insert'),
    updated: inTable('update'),
    deleted: inTable('delete'),
    batches: [
      ...of('insert', 'update'),
      ...of('update').map((batch) => ({ ...batch, rows: -batch.rows, flags: batch.oldFlags })),
      ...of('delete').map((batch) => ({ ...batch, rows: -batch.rows })),
    ],
    superseded: of('superseded'),
    closings,
    written: sql`SELECT ${columnList(storedColumns(layout))} FROM ${changes} WHERE _change IN ('insert', 'update', 'again')`,
  };
}

/** A query of the `published` rows with the changes applied. */
export function applied({ layout }: Job, published: Sql, { closings, written }: EngineChanges): Sql {
  // Most rows are far from any change, and so are spared the join.
  const isNear = join([sql`false`, ...closings.map(({ among }) => sql`(${among})`)], ' OR ');
  const staying = [
    sql`NOT coalesce(${isNear}, false)`,
    ...closings.map((one) => sql`${one.among} AND NOT (${one.goes('_old')})`),
  ];
  const parts = staying.map(
    (stays) => sql`SELECT ${columnList(storedColumns(layout))} FROM (${published}) _old WHERE ${stays}`,
  );
  return join([...parts, written], ' UNION ALL ');
}

/** A query of the `published` rows that the changes remove. */
export function removed(published: Sql, { closings }: EngineChanges): Sql {
  const going = [sql`false`, ...closings.map(({ among, goes }) => sql`${among} AND ${goes('_old')}`)];
  return join(
    going.map((goes) => sql`SELECT * FROM (${published}) _old WHERE ${goes}`),
    ' UNION ALL ',
  );
}

function byKey({ layout }: Job, { before, after, adding }: Sides): Sql {
  const names = storedColumns(layout);
  const of = (alias: Sql, name: string): Sql => sql`${alias}.${ident(name)}`;
  const [isNew, isGone] = [sql`_old._quarantined IS NULL`, sql`_new._quarantined IS NULL`];
  const compared = [...cellsOf(layout).map(({ name }) => name), '_flags'].filter((name) => !layout.key.includes(name));
  const differs = compared.map((name) => sql`${of(OLD, name)} IS DISTINCT FROM ${of(NEW, name)}`);
  const isOlder = (adding?.latest ?? []).reduceRight(
    (rest, name) => {
      const [old, own] = [of(OLD, name), of(NEW, name)];
      return sql`CASE WHEN ${old} IS NOT DISTINCT FROM ${own} THEN ${rest} ELSE ${own} IS NULL OR ${old} > ${own} END`;
    },
    sql`false`,
  );
  const values = names.map(
    (name) => sql`CASE WHEN ${isGone} THEN ${of(OLD, name)} ELSE ${of(NEW, name)} END AS ${ident(name)}`,
  );
  // The right side of a join is the one that is held in memory.
  return sql`SELECT ${join(values)}, _old._flags AS _old_flags, CAST(NULL AS varchar) AS _text,
      CAST(CASE WHEN ${isNew} THEN 'insert' WHEN ${isGone} THEN 'delete' WHEN ${isOlder} THEN 'superseded' ELSE 'update' END AS varchar) AS _change
    FROM (SELECT * FROM (${before}) _rows WHERE NOT _quarantined AND ${adding?.range ?? sql`true`}) _old
    ${adding ? sql`RIGHT` : sql`FULL`} JOIN (SELECT * FROM (${after}) _rows WHERE NOT _quarantined) _new
      ON ${matching('_old', layout.key, '_new')}
    WHERE ${join([isNew, isGone, ...differs], ' OR ')}`;
}

function byCopies({ dialect, layout }: Job, { before, after, adding }: Sides, among: Sql): Sql {
  const columns = columnList(storedColumns(layout));
  const side = (rows: Sql, isNew: boolean, only: Sql): Sql =>
    sql`SELECT ${columns}, ${rowText(dialect, layout)} AS _text, ${isNew} AS _is_new FROM (${rows}) _rows WHERE ${among} AND ${only}`;
  const isKeyed = layout.key.length > 0;
  const losses =
    adding && !isKeyed ? EMPTY : sql`WHEN _olds > _news AND _is_new THEN 'again' WHEN _copy > _news THEN 'delete'`;
  const mayRepeat = adding
    ? join([adding.window, ...(isKeyed ? [isRestated(layout, '_rows', after)] : [])], ' AND ')
    : sql`true`;
  return sql`SELECT ${columns}, CAST(NULL AS varchar) AS _old_flags, _text, _change FROM (
    SELECT *, CAST(CASE WHEN _is_new AND _copy > _olds THEN 'insert' ${losses} END AS varchar) AS _change FROM (
      SELECT *, row_number() OVER (PARTITION BY _text, _is_new) AS _copy,
        count(CASE WHEN _is_new THEN 1 END) OVER (PARTITION BY _text) AS _news,
        count(CASE WHEN NOT _is_new THEN 1 END) OVER (PARTITION BY _text) AS _olds
      FROM (${side(after, true, sql`true`)} UNION ALL ${side(before, false, mayRepeat)}) _both
    ) _numbered) _judged WHERE _change IS NOT NULL`;
}
