// Undoes what a source has set up on the remote side, once its definition no longer leads there.
import { readDefinitions } from '../catalog/definitions.ts';
import { landingLock } from '../catalog/loads.ts';
import type { SourceSpec } from '../definitions/common.ts';
import type { Definition } from '../definitions/definitions.ts';
import { listOf } from '../platform/collections.ts';
import { messageOf } from '../platform/errors.ts';
import type { Database } from '../postgres/database.ts';
import { kindOf } from '../sources/registry.ts';
import type { Source } from '../sources/source.ts';
import { alertOfLeftovers, openSource } from './open-source.ts';
import { keepRenewalOf } from './renewals.ts';

type SourceDefinition = Definition<SourceSpec>;

/**
 * Call it before a change to the definitions or the secrets, while the credentials of these sources are still stored.
 * Call its result after the change. That returns a warning for each source that could not be cleaned up after.
 */
export async function prepareCleanUp(
  database: Database,
  sources: SourceDefinition[],
): Promise<() => Promise<string[]>> {
  const opened = sources.map((source) => openSource(database, source));
  await Promise.allSettled([...opened, ...sources.map(({ spec }) => keepRenewalOf(database, spec))]);
  return async () => {
    const warnings: string[] = [];
    for (const [index, source] of sources.entries()) {
      if (!(await leavesSomething(database, source))) continue;
      // Under the lock, or a read that is still running would store its cursor afterwards.
      const warning = await database.locked([landingLock(source.name)], async () =>
        (await leavesSomething(database, source)) ? cleanUp(database, source, opened[index]!) : undefined,
      );
      warnings.push(...listOf(warning));
    }
    return warnings;
  };
}

async function leavesSomething(database: Database, { name, spec }: SourceDefinition): Promise<boolean> {
  const { catalog } = database;
  const kind = kindOf(spec);
  const now = (await readDefinitions(catalog)).source.get(name);
  // A url that cannot be used has led nowhere else yet.
  if (now?.spec.kind === spec.kind)
    return openSource(database, now)
      .then((source) => kind.hasMoved?.(source) ?? false)
      .catch(() => false);
  // One that takes another kind is as good as removed.
  const where = { source: name };
  const stored = (await catalog.cursor.count({ where })) + (await catalog.fileVersion.count({ where }));
  return kind.cleanUp !== undefined || stored > 0;
}

async function cleanUp(
  database: Database,
  { name, spec }: SourceDefinition,
  opened: Promise<Source>,
): Promise<string | undefined> {
  const { catalog } = database;
  const [kind, where] = [kindOf(spec), { source: name }];
  const stored = await catalog.cursor.findFirst({ where: { ...where, kind: spec.kind } });
  let warning: string | undefined;
  try {
    if (stored) await kind.cleanUp?.({ ...(await opened), cursor: stored.cursor });
  } catch (error) {
    // The definition has changed whether or not the source can be reached.
    const detail = [messageOf(error), ...listOf(kind.cleanUpByHand?.(stored!.cursor))].join(' ');
    warning = await alertOfLeftovers(database, name, detail);
  }
  await catalog.cursor.deleteMany({ where });
  await catalog.fileVersion.deleteMany({ where });
  return warning;
}
