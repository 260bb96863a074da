// Finds the tables and views that would prevent a publish.
import { CupelError } from '../platform/errors.ts';
import { execute, type Session } from '../postgres/connection.ts';
import { existing } from '../postgres/introspect.ts';
import { relation, type Sql, sql } from '../sql/sql.ts';
import { dropAlias, handedOver, ownAliases, requireFreeAliases } from './aliases.ts';
import { ownForeignKeys } from './constraints.ts';
import { viewsOn } from './dependents.ts';
import { dropEnvironmentViews, outsideEnvironments } from './environments.ts';
import { grantsOn } from './grants.ts';
import { KIND } from './relations.ts';
import type { Release } from './release.ts';

/** The nodes whose relations were dropped, and the grants to restore once they have been created again. */
interface Dropped {
  nodes: Set<string>;
  grants: Sql[];
  /** The releases' aliases that are left. */
  aliases: Set<string>;
}

/**
 * Drops Cupel's own relations where they would prevent a change of shape. A user's relation stops the publish instead:
 * nothing is ever dropped by CASCADE. With `checkOnly`, throws the same errors, but drops and locks nothing.
 */
export async function dropConflicts(
  session: Session,
  releases: Release[],
  { checkOnly = false } = {},
): Promise<Dropped> {
  const newNames = releases.filter(({ before }) => !before).map(({ node }) => node.id.split('.'));
  const [taken] = newNames.length > 0 ? await existing(session, newNames) : [];
  if (taken)
    throw new CupelError(
      'shape_conflict',
      `${taken} exists, and Cupel did not create it. Rename or drop it, then run again.`,
    );

  const own = new Map(releases.filter(({ before }) => before).map((release) => [release.node.id, release]));
  const aliases = await ownAliases(
    session,
    releases.flatMap(({ before }) => before ?? []),
  );
  const inherited = await handedOver(session, releases, aliases);
  await requireFreeAliases(session, releases, new Set([...aliases, ...inherited]));
  if (!checkOnly) await execute(session, ...[...inherited].map(dropAlias));
  const result: Dropped = { nodes: new Set(), grants: [], aliases };
  const dropOwnAlias = async (alias: string): Promise<void> => {
    if (!checkOnly && aliases.delete(alias)) await execute(session, dropAlias(alias));
  };
  for (const { before, after } of own.values())
    if (before!.shape.alias !== after.shape.alias) await dropOwnAlias(before!.shape.alias ?? '');
  const drop = async ({ node, before, after }: Release): Promise<void> => {
    const columns = after.shape.columns.map(({ name }) => name);
    result.grants.push(...(await grantsOn(session, node.id, columns)));
    await execute(session, sql`DROP ${KIND[before!.shape.kind]} ${relation(node.id)}`);
    result.nodes.add(node.id);
  };

  for (const [id, release] of own) {
    if (result.nodes.has(id)) continue;
    const whole = mustBeRecreated(release);
    const { dropped = [], retyped = [] } = release.changes?.shape ?? {};
    const columns = [...dropped, ...retyped.map(({ name }) => name)];
    if (!whole && columns.length === 0) continue;

    const dependents = await viewsOn(session, id, whole ? undefined : columns);
    const views = await (checkOnly ? outsideEnvironments : dropEnvironmentViews)(session, dependents);
    const foreign = views.filter((view) => !own.has(view) && !aliases.has(view) && !inherited.has(view));
    if (foreign.length > 0) {
      throw new CupelError(
        'shape_conflict',
        `${id} must change ${whole ? 'its shape' : `the column ${columns.join(', ')}`}, but the view ${foreign.join(', ')} depends on it. ` +
          (foreign.some((view) => view.startsWith('gold.'))
            ? 'If it is an orphaned model, delete it with drop=true. If it follows an optional model that failed, mend that. Otherwise drop it. Then run again.'
            : 'Drop that view, run again, and then recreate it.'),
      );
    }
    if (checkOnly) continue;
    for (const view of views) await (own.has(view) ? drop(own.get(view)!) : dropOwnAlias(view));
    if (whole) await drop(release);
  }
  return result;
}

/** Refuses, as `publish` would, if a user's table, view or foreign key prevents the publish. Changes nothing. */
export async function requireNoConflicts(session: Session, releases: Release[]): Promise<void> {
  await ownForeignKeys(session, releases);
  await dropConflicts(session, releases, { checkOnly: true });
}

/** A view can be replaced in place only if it keeps its columns and adds any new ones at the end. */
function mustBeRecreated({ before, after }: Release): boolean {
  if (before?.shape.kind !== after.shape.kind) return true;
  if (after.shape.kind === 'table') return false;
  return before.shape.columns.some(({ name, type }, index) => {
    const column = after.shape.columns[index];
    return column?.name !== name || column.type !== type;
  });
}
