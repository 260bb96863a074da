import { readPublications } from '../catalog/publications.ts';
import { readSnapshot } from '../catalog/snapshot.ts';
import { type Definitions, type Kind, notDefined } from '../definitions/definitions.ts';
import { bronzeTable, neighboursOf } from '../definitions/nodes.ts';
import { forgetEvents, readBacklogs } from '../ingest/events/waiting.ts';
import { forgetSource } from '../ingest/forget.ts';
import type { Publication } from '../plan/published.ts';
import { CupelError } from '../platform/errors.ts';
import { someOf } from '../platform/wording.ts';
import type { Database } from '../postgres/database.ts';
import { dropNodes } from '../publish/drop.ts';
import { LAYERS } from './describe.ts';
import { revise } from './revise.ts';

/** Removes a definition. What was loaded or published under it stays, unless `drop` says otherwise. */
export async function remove(
  database: Database,
  kind: Kind,
  name: string,
  actor: string,
  drop: boolean,
): Promise<void> {
  const { definitions, graph } = await readSnapshot(database.catalog);
  const layer = LAYERS[kind];
  const id = `${layer}.${name}`;
  const isDefined = definitions[kind].has(name);
  const hasData = layer
    ? (await readPublications(database.pool)).has(id)
    : kind === 'source' && (await sourceHasData(database, name));
  if (!isDefined && !hasData) throw notDefined(kind, name, definitions[kind].keys());
  if (!isDefined && !drop)
    throw new CupelError(
      'not_found',
      `The ${kind} ${name} has data but no definition. To drop the data, add ?drop=true.`,
    );

  const users = [...graph.nodes.values()].filter((node) => node.id !== id && neighboursOf(node).includes(id));
  const userIds = users.map((node) => node.id);
  if (users.length > 0) throw inUse(id, userIds);
  const dropData = async (): Promise<void> => {
    if (drop && hasData) await (layer ? dropNodes(database, [id], actor) : dropSource(database, name, actor));
  };
  if (!isDefined) return dropData();
  // Dropping is the revision's last check, so that if either is refused, neither happens.
  const edit = (edited: Definitions): void => void edited[kind].delete(name);
  await revise(database, { actor, edit, review: dropData }).catch((error: unknown) => {
    if (!(error instanceof CupelError) || error.code !== 'invalid_definition') throw error;
    const paths = error.faults.map((fault) => fault.path);
    throw inUse(`The ${kind} ${name}`, paths);
  });
  // Events were taken for as long as the definition was there.
  if (drop && kind === 'source') await forgetEvents(database.pool, name);
}

async function sourceHasData({ catalog, pool }: Database, source: string): Promise<boolean> {
  if ([...(await readPublications(pool)).values()].some((one) => isReadFrom(one, source))) return true;
  return (await catalog.stream.count({ where: { source } })) > 0 || (await readBacklogs(pool, source)).length > 0;
}

/** Drops all that came from a source, starting with the silver tables built from it. */
async function dropSource(database: Database, source: string, actor: string): Promise<void> {
  const streams = await database.catalog.stream.findMany({ where: { source } });
  const tables = streams.map(({ table_name }) => bronzeTable({ table: table_name }));
  const published = [...(await readPublications(database.pool)).values()];
  const built = published
    .filter((one) => tables.includes(one.shape.stream ?? '') || isReadFrom(one, source))
    .map(({ node }) => node);
  await dropNodes(database, built, actor);
  await forgetSource(database, source, actor);
}

/** For a table on an engine, which has no stream in bronze. */
function isReadFrom({ shape: { derivation } }: Publication, source: string): boolean {
  return (
    derivation.layer === 'engine' &&
    !derivation.sql &&
    Object.keys(derivation.reads)[0]!.startsWith(`source.${source}.`)
  );
}

function inUse(what: string, users: string[]): CupelError {
  return new CupelError('in_use', `${what} is used by ${someOf(users)}. Change or delete that first.`);
}
