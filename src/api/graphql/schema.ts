import { readdir, readFile } from 'node:fs/promises';
import { packagePath } from '../../platform/package.ts';
import type { ResolverModule } from './module.ts';
import { auditResolvers } from './resolvers/audit.ts';
import { DEFINITION_FIELDS, definitionResolvers } from './resolvers/definitions.ts';
import { lineageResolvers } from './resolvers/lineage.ts';
import { runResolvers } from './resolvers/runs.ts';
import { scalarResolvers } from './resolvers/scalars.ts';

export const RESOLVER_MODULES: ResolverModule[] = [
  scalarResolvers,
  definitionResolvers,
  runResolvers,
  auditResolvers,
  lineageResolvers,
];

/** The part of the schema that does not depend on what is published. */
export async function readFixedSchema(): Promise<string> {
  const files = (await readdir(packagePath('graphql'))).filter((file) => file.endsWith('.graphql')).toSorted();
  const texts = await Promise.all(files.map((file) => readFile(packagePath(`graphql/${file}`), 'utf8')));
  return [...texts, DEFINITION_FIELDS].join('\n');
}
