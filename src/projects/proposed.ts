import { randomUUID } from 'node:crypto';
import { readDefinitions } from '../catalog/definitions.ts';
import { readSnapshot, readStreams, type Snapshot } from '../catalog/snapshot.ts';
import { type Definition, type Definitions, type Kind, KINDS } from '../definitions/definitions.ts';
import { buildGraph } from '../definitions/graph.ts';
import type { StoredStream } from '../definitions/silver-nodes.ts';
import { CupelError } from '../platform/errors.ts';
import { fingerprint } from '../platform/hash.ts';
import type { Catalog, Database } from '../postgres/database.ts';
import type { Origin } from '../sources/source.ts';
import { entriesOf, prepareDefinition, type PreparedDefinition } from './revise.ts';
import { type Project, sectionOf } from './schemas.ts';

/** A preview of a project that is new and has no name. No real project can be called so. */
const UNNAMED = '(unnamed)';

/** A project's new definitions: ready to be applied, or carried by a preview without being applied. */
export interface ProposedDefinitions {
  project: string;
  entries: [Kind, PreparedDefinition][];
  /** For a preview: the prefix of the secrets that hold its inline credentials, which are deleted when the run ends. */
  secretPrefix: string;
}

/** Without a name, the project is the one that owns its definitions now. */
export async function propose(
  catalog: Catalog,
  givenName: string | undefined,
  project: Project,
  givenOrigin: Origin,
  { forPreview = false } = {},
): Promise<ProposedDefinitions> {
  const secretPrefix = forPreview ? `drafts.${randomUUID()}.` : '';
  const stored = await readDefinitions(catalog);
  const specs = KINDS.flatMap((kind) =>
    Object.entries(project[sectionOf(kind)] ?? {}).map(([key, spec]) => ({ kind, key, spec })),
  );
  const name = givenName ?? specs.map(({ kind, key }) => stored[kind].get(key)?.project).find(Boolean) ?? UNNAMED;
  const base = (await catalog.projectFolder.findUnique({ where: { project: name } }))?.folder;
  const origin = 'roots' in givenOrigin ? { ...givenOrigin, base } : givenOrigin;
  const entries: ProposedDefinitions['entries'] = [];
  for (const { kind, key, spec } of specs)
    entries.push([kind, await prepareDefinition(kind, key, spec, name, origin, { stored, secretPrefix })]);
  return { project: name, entries, secretPrefix };
}

/** Replaces a project's definitions with the proposed ones. Refuses a name that another project owns. */
export function replaceProject(definitions: Definitions, { project, entries }: ProposedDefinitions): void {
  for (const kind of KINDS) {
    for (const [key, { project: owner }] of definitions[kind]) if (owner === project) definitions[kind].delete(key);
  }
  for (const [kind, definition] of entries) {
    const owner = definitions[kind].get(definition.name)?.project;
    if (owner) {
      throw new CupelError(
        'owned_by_project',
        `${sectionOf(kind)}.${definition.name} belongs to the project ${owner}. Choose another name or, if this is that project, say "project: ${owner}".`,
      );
    }
    entriesOf(definitions, kind).set(definition.name, definition);
  }
}

/** The definitions as they would be if the proposed ones were applied. */
export async function snapshotWith(
  catalog: Catalog,
  proposed: ProposedDefinitions | null | undefined,
  previewed: StoredStream[] = [],
): Promise<Snapshot> {
  if (!proposed && previewed.length === 0) return readSnapshot(catalog);
  const definitions = await readDefinitions(catalog);
  if (proposed) replaceProject(definitions, proposed);
  const streams = await readStreams(catalog);
  const all = [...streams.stored, ...previewed];
  const byName = new Map(all.map((stream) => [`${stream.source}.${stream.name}`, stream]));
  const stored = [...byName.values()];
  return { definitions, graph: buildGraph(definitions, { ...streams, stored }) };
}

/** Stores the inline credentials, so that any worker can use them, and returns the definitions without them. */
export async function storeCredentials(
  { vault }: Database,
  catalog: Catalog,
  proposed: ProposedDefinitions,
): Promise<ProposedDefinitions> {
  for (const [, { secrets = [] }] of proposed.entries)
    for (const [name, value] of secrets) await vault.store(catalog, name, value);
  const entries = proposed.entries.map(([kind, { secrets: _secrets, ...rest }]): [Kind, Definition] => [kind, rest]);
  return { ...proposed, entries };
}

/** Whether a proposed spec differs from the stored one, in anything but the values of its inline credentials. */
export function differsFromStored(
  { secretPrefix }: ProposedDefinitions,
  own?: Definition,
  stored?: Definition,
): boolean {
  const spec: unknown = own && JSON.parse(JSON.stringify(own.spec).replaceAll(secretPrefix, ''));
  return fingerprint(spec) !== fingerprint(stored?.spec);
}
