import { type Definitions, KINDS } from '../definitions/definitions.ts';
import { CupelError } from '../platform/errors.ts';
import type { LocalProject } from './load.ts';
import { entriesOf, prepareDefinition, type PreparedDefinition } from './revise.ts';
import { sectionOf } from './schemas.ts';

/**
 * Puts a project's definitions in place of its stored ones, in memory only. Unless it `needsConnections`, a source that
 * cannot be used here, such as one whose folder is missing, is taken as it is written.
 */
export async function overlayProject(
  definitions: Definitions,
  { name, folder, project }: LocalProject,
  { needsConnections = true } = {},
): Promise<void> {
  for (const kind of KINDS) {
    for (const [key, { project: owner }] of definitions[kind]) if (owner === name) definitions[kind].delete(key);
    for (const [key, spec] of Object.entries(project[sectionOf(kind)] ?? {})) {
      const prepared = await prepareDefinition(kind, key, spec, name, { folder }).catch(
        (error: unknown): PreparedDefinition => {
          if (needsConnections || !(error instanceof CupelError)) throw error;
          return { name: key, spec, project: name, root: folder };
        },
      );
      // No secret is stored, so a spec with inline credentials is kept as written.
      entriesOf(definitions, kind).set(key, prepared.secrets?.size ? { ...prepared, spec } : prepared);
    }
  }
}
