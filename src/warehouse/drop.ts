import { transaction } from '../platform/connection.ts';
import type { Database } from '../platform/database.ts';
import { CupelError } from '../platform/errors.ts';
import { ident, relation } from '../sql/quote.ts';
import { recordChange } from './audit.ts';
import { landingLock } from './bronze/loads.ts';
import { bronzeTable } from './bronze/streams.ts';
import { dropEnvironmentViews } from './environments.ts';
import { publishLock, readPublications } from './publications.ts';
import { foreignKeysAround, viewsOn } from './publish/dependents.ts';
import { OWN_PREFIX } from './quality/keys.ts';

/** Drops published tables and views, with their anomalies. Refuses if anything else stands on them. */
export async function dropNodes(database: Database, nodes: string[], actor: string): Promise<void> {
  await database.locked(nodes.map(publishLock), (session) =>
    transaction(session, async () => {
      // New readers would queue behind a DROP that waits for an old one.
      await session.query(`SET LOCAL lock_timeout = '2s'`);
      const publications = await readPublications(session);
      for (const { name, child, parent } of await foreignKeysAround(session, nodes)) {
        if (name.startsWith(OWN_PREFIX))
          await session.query(`ALTER TABLE ${relation(child)} DROP CONSTRAINT ${ident(name)}`);
        else if (!nodes.includes(child))
          throw new CupelError('in_use', `The foreign key ${name} of ${child} refers to ${parent}. Drop that first.`);
      }
      for (const node of nodes.filter((id) => publications.has(id))) {
        const views = await dropEnvironmentViews(session, await viewsOn(session, node));
        if (views.length > 0)
          throw new CupelError('in_use', `The view ${views.join(', ')} depends on ${node}. Drop that first.`);
        await session.query(`DROP ${publications.get(node)!.shape.kind} ${relation(node)}`);
        await recordChange(session, { actor, action: 'drop', kind: 'relation', name: node });
      }
      await session.query('DELETE FROM cupel.publications WHERE node = ANY($1)', [nodes]);
      await session.query('DELETE FROM cupel.row_changes WHERE node = ANY($1)', [nodes]);
      await session.query('DELETE FROM audit.anomalies WHERE table_name = ANY($1)', [nodes]);
      await session.query('DELETE FROM audit.quarantine WHERE table_name = ANY($1)', [nodes]);
    }),
  );
}

/** Drops all that came from a source: the silver tables built from it, its bronze tables, its loads and its names. */
export async function dropSource(database: Database, source: string, actor: string): Promise<void> {
  const streams = await database.catalog.stream.findMany({ where: { source } });
  const tables = streams.map(({ table_name }) => bronzeTable({ table: table_name }));
  const built = [...(await readPublications(database.pool)).values()].filter(({ shape }) =>
    tables.includes(shape.stream ?? ''),
  );
  await dropNodes(
    database,
    built.map(({ node }) => node),
    actor,
  );
  await database.locked([landingLock(source)], (session) =>
    transaction(session, async () => {
      for (const table of tables) await session.query(`DROP TABLE IF EXISTS ${relation(table)}`);
      await session.query(
        'DELETE FROM audit.quarantine WHERE load_id IN (SELECT id FROM audit.loads WHERE source = $1)',
        [source],
      );
      await session.query('DELETE FROM audit.loads WHERE source = $1', [source]);
      await session.query('DELETE FROM cupel.streams WHERE source = $1', [source]);
      await session.query(`DELETE FROM cupel.names WHERE split_part(scope, ':', 1) = $1`, [source]);
      await recordChange(session, { actor, action: 'drop', kind: 'source', name: source });
    }),
  );
}
