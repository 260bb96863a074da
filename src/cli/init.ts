import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import type { ReadSettings } from '../formats/settings.ts';
import { codeOf, CupelError } from '../platform/errors.ts';
import { packagePath } from '../platform/package.ts';
import { count } from '../platform/wording.ts';
import { writeFromDbt } from '../projects/init/from-dbt.ts';
import { starterProject } from '../projects/init/starter.ts';
import { PROJECT_FILES } from '../projects/load.ts';
import { pathError } from '../sources/files/paths.ts';
import { EXIT } from './exit.ts';
import { printable } from './terminal.ts';

interface InitOptions extends Pick<ReadSettings, 'encoding'> {
  fromDbt?: string | true;
}

export async function initCommand(given: string | undefined, { encoding, fromDbt }: InitOptions): Promise<number> {
  if (fromDbt === true) return initFromDbt(given ?? '.');
  if (fromDbt) return initFromDbt(fromDbt, given);
  if (given === undefined) throw new CupelError('invalid_request', 'Name a folder of data files.');
  const folder = path.resolve(given);
  const file = path.join(folder, PROJECT_FILES[0]!);
  const { yaml, tables, notes } = await starterProject(folder, encoding ? { encoding } : {});
  await writeFile(file, schemaLine(folder) + yaml, { flag: 'wx' }).catch((error: unknown) => {
    throw codeOf(error) === 'ENOENT'
      ? pathError(folder, error)
      : new CupelError('unreadable_file', `Cannot write ${file} (${codeOf(error)}).`);
  });
  for (const note of notes) console.log(printable(note));
  console.log(`Wrote ${file}, with ${count(tables, 'table')}. Check its keys and references, then: cupel run ${given}`);
  return EXIT.succeeded;
}

async function initFromDbt(from: string, given = path.join(from, 'cupel')): Promise<number> {
  const folder = path.resolve(given);
  const { models, notes } = await writeFromDbt(from, folder, schemaLine(folder));
  for (const note of notes) console.log(printable(note));
  console.log(`Wrote ${count(models, 'model')} to ${folder}. It needs dbt no more: cupel run ${given}`);
  return EXIT.succeeded;
}

/** Points editors at this install's schema. A relative path works in every checkout, but cannot hold a space. */
function schemaLine(folder: string): string {
  const schema = packagePath('cupel.schema.json');
  const relative = path.relative(folder, schema);
  return `# yaml-language-server: $schema=${/\s/.test(relative) ? pathToFileURL(schema).href : relative}\n`;
}
