import { withSecrets } from '../catalog/definitions.ts';
import { raiseEvents } from '../catalog/events.ts';
import { readBindings } from '../catalog/names.ts';
import { streamNamespace } from '../catalog/streams.ts';
import type { SourceSpec } from '../definitions/common.ts';
import type { Definition } from '../definitions/definitions.ts';
import { type Session, write } from '../postgres/connection.ts';
import type { Database } from '../postgres/database.ts';
import { kindOf } from '../sources/registry.ts';
import type { Source } from '../sources/source.ts';
import { json, sql } from '../sql/sql.ts';
import type { Ledgers } from './ledger/table.ts';
import { rateLimits } from './rate-limits.ts';
import { isSynced } from './records/changes.ts';
import { mayGoOn } from './records/extract.ts';
import { renewals } from './renewals.ts';

/** A source as its kind is given it, unable to change the remote side. Without `ledgers`, no stream counts as synced. */
export async function openSource(
  database: Database,
  definition: Definition<SourceSpec>,
  ledgers: Ledgers = new Map(),
): Promise<Source> {
  const { name, spec } = definition;
  const stored = await database.catalog.cursor.findFirst({ where: { source: name, kind: spec.kind } });
  const bindings = kindOf(spec).yields === 'changes' ? await readBindings(database.catalog, streamNamespace(name)) : [];
  const ids = [
    ...[...ledgers.keys()].map((stream) => [stream, stream] as const),
    ...bindings.map((one) => [one.name, one.external] as const),
  ];
  const loads = new Set(stored?.loads);
  const isAtCursor = kindOf(spec).yields === 'records' ? mayGoOn : isSynced;
  return {
    ...definition,
    spec: await withSecrets(database, spec),
    signal: new AbortController().signal,
    cursor: stored?.cursor,
    streams: new Map(ids.map(([stream, id]) => [id, { isSynced: isAtCursor(ledgers.get(stream) ?? [], loads) }])),
    setUp: async () => undefined,
    leaveBehind: async (advice) => void (await alertOfLeftovers(database, name, advice)),
    rateLimits: rateLimits(database.pool),
    renew: renewals(database),
  };
}

/** Returns the alert's message. */
export async function alertOfLeftovers({ pool }: Database, source: string, detail: string): Promise<string> {
  const message = `The source ${source} was removed or moved, but what Cupel had set up there remains. ${detail}`;
  await raiseEvents(pool, [{ type: 'cleanup.failed', data: { source, message } }]);
  return message;
}

/** `loads` are those that the cursor accounts for. Without them, the stored ones stay. */
export async function saveCursor(
  session: Session,
  { name, spec }: Definition<SourceSpec>,
  cursor: unknown,
  loads?: number[],
): Promise<void> {
  await write(
    session,
    sql`INSERT INTO cupel.cursors AS old VALUES (${name}, ${spec.kind}, ${json(cursor)}, ${loads ?? []})
        ON CONFLICT (source, kind) DO UPDATE SET cursor = excluded.cursor, loads = coalesce(${loads}, old.loads)`,
  );
}

/** What the source's kind finds amiss with it, if it has been read and its kind can tell. */
export async function watchSource(
  database: Database,
  definition: Definition<SourceSpec>,
  signal: AbortSignal,
): Promise<string | undefined> {
  const kind = kindOf(definition.spec);
  const source = kind.watch && (await openSource(database, definition));
  return source?.cursor === undefined ? undefined : kind.watch!({ ...source, signal });
}
