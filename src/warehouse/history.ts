import type { ModelNode } from '../definitions/nodes.ts';
import { VALID_FROM, VALID_TO } from '../definitions/history.ts';
import { write } from '../platform/connection.ts';
import { CupelError } from '../platform/errors.ts';
import { type Column, columnsOf } from '../sql/introspect.ts';
import { ident, literal, matching, relation } from '../sql/quote.ts';
import { type Build, type BuildContext, createTableClause } from './candidate.ts';
import { modelDerivation } from './derivation.ts';
import { FLAGS, inPublishedOrder, SERVICE_COLUMNS } from './publications.ts';
import { compareDelta, overlay } from './publish/difference.ts';
import { compareShapes, isSameShape } from './publish/shape-change.ts';
import { addPrimaryKey, tryConstraint } from './quality/keys.ts';
import { widensTo } from './values/formats.ts';

const INSTANT = 'timestamp with time zone';

/** Closes the versions of rows that have changed or gone, and opens one for each row that is new or changed. */
export async function buildHistory(context: BuildContext, node: ModelNode, parentId: string): Promise<Build> {
  const { session, workspace, inputs, time } = context;
  const published = context.published?.shape.kind === 'table' ? context.published : undefined;
  const parent = inputs.get(parentId)!;
  if (parent.key.length === 0)
    throw new CupelError('invalid_definition', `${node.path}: ${parentId} needs a key to have a history.`);
  const present = (await columnsOf(session, parent.table)).filter(({ name }) => !SERVICE_COLUMNS.includes(name));
  const clash = present.find(({ name }) => name === VALID_FROM || name === VALID_TO);
  if (clash)
    throw new CupelError(
      'invalid_definition',
      `${node.path}: ${parentId} has its own column ${clash.name}, which the history needs. Rename it.`,
    );

  const past = published?.shape.columns ?? [];
  const columns = unite(past, [
    ...present,
    { name: VALID_FROM, type: INSTANT },
    { name: VALID_TO, type: INSTANT },
    { name: FLAGS, type: 'text[]' },
  ]);
  const ordered = inPublishedOrder(
    columns.map(({ name }) => name),
    published,
  ).map((name) => columns.find((column) => column.name === name)!);
  const data = ordered.filter(({ name }) => ![VALID_FROM, VALID_TO, FLAGS].includes(name));
  const project = (from: Column[], own: Record<string, string>): string =>
    ordered
      .map(
        ({ name, type }) =>
          `${own[name] ?? (from.some((column) => column.name === name) ? ident(name) : 'NULL')}::${type} AS ${ident(name)}`,
      )
      .join(', ');
  const row = (alias: string): string => `ROW(${data.map(({ name }) => `${alias}.${ident(name)}`).join(', ')})`;
  const isSame = `${matching('_new', parent.key, '_old')} AND record_image_eq(${row('_new')}, ${row('_old')})`;
  const now = literal(time);
  const incoming = `(SELECT ${project(present, { [VALID_FROM]: now, [FLAGS]: `'{}'` })} FROM ${relation(parent.table)})`;
  const kept = published ? `(SELECT ${project(past, {})} FROM ${relation(node.id)})` : `(${incoming} LIMIT 0)`;
  const isOver = `${VALID_TO} IS NULL AND NOT EXISTS (SELECT FROM ${incoming} _new WHERE ${isSame})`;
  const changed = `SELECT ${project(ordered, { [VALID_TO]: now })} FROM ${kept} _old WHERE ${isOver}
    UNION ALL SELECT * FROM ${incoming} _new WHERE NOT EXISTS (SELECT FROM ${kept} _old WHERE ${VALID_TO} IS NULL AND ${isSame})`;

  const derivation = await modelDerivation(session, node, inputs, [
    ...(await columnsOf(session, parent.table)).map(({ name }) => name),
    VALID_FROM,
    VALID_TO,
  ]);
  const shape = { kind: 'table' as const, columns: ordered, key: node.key, comment: node.spec.description, derivation };
  const changes = workspace.scratch(node.id, 'versions');
  const out = await write(session, `CREATE UNLOGGED TABLE ${relation(changes)} AS ${changed}`);
  const result = { shape, rows: { out }, checks: [], drift: [] };
  const candidate = workspace.pathTo(node.id);
  if (published && context.allowsDelta && isSameShape(compareShapes(published.shape, shape))) {
    const difference = await compareDelta(session, workspace, published, changes, 'false');
    await session.query(`CREATE VIEW ${relation(candidate)} AS ${overlay(published, difference.table)}`);
    return {
      ...result,
      total: published.rows! + difference.inserted,
      delta: { table: changes, difference, scope: { loads: [], key: node.key, keys: undefined } },
    };
  }

  const total = await write(
    session,
    `${createTableClause(context)} ${relation(candidate)} AS SELECT * FROM ${relation(changes)} UNION ALL
     SELECT * FROM ${kept} _old WHERE ${VALID_TO} IS NOT NULL OR EXISTS (SELECT FROM ${incoming} _new WHERE ${isSame})`,
  );
  if (!(await tryConstraint(session, addPrimaryKey(candidate, node.key)))) {
    throw new CupelError(
      'invalid_definition',
      `${node.path}: The new key does not tell apart the rows that are already in ${node.id}. Copy and drop that table, to start afresh.`,
    );
  }
  return { ...result, total };
}

/** History loses nothing: a column that has gone stays, and one whose type has changed takes a type that holds both. */
function unite(past: Column[], present: Column[]): Column[] {
  const united = new Map(past.map(({ name, type }) => [name, type]));
  for (const { name, type } of present) {
    const old = united.get(name) ?? type;
    united.set(name, widensTo(old, type) ? type : widensTo(type, old) ? old : 'text');
  }
  return [...united].map(([name, type]) => ({ name, type }));
}
