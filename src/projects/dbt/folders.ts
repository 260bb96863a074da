// Where a dbt project keeps its manifest, its own files and its packages.
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { parseDocument } from 'yaml';
import { DBT_PROJECT, type DbtSettings, MANIFEST } from './settings.ts';

export interface Folders {
  manifest: string;
  /** The folder of dbt's own files. */
  root: string;
  packages: string;
}

/** `folder` is what the manifest's path is relative to. */
export async function findFolders(folder: string, settings: DbtSettings): Promise<Folders> {
  const target = (await pathsIn(folder))?.('target-path');
  const manifest = path.resolve(folder, settings.manifest ?? (target ? path.join(target, 'manifest.json') : MANIFEST));
  const usual = path.dirname(path.dirname(manifest));
  for (const root of [path.dirname(manifest), usual, path.dirname(usual), folder]) {
    const paths = await pathsIn(root);
    if (paths)
      return { manifest, root, packages: path.resolve(root, paths('packages-install-path') ?? 'dbt_packages') };
  }
  return { manifest, root: usual, packages: path.join(usual, 'dbt_packages') };
}

/** Reads the paths in a folder's dbt_project.yml, if it has one. Only dbt can read those that are templates. */
async function pathsIn(folder: string): Promise<((key: string) => string | undefined) | undefined> {
  const text = await readFile(path.join(folder, DBT_PROJECT), 'utf8').catch(() => undefined);
  if (text === undefined) return undefined;
  const document = parseDocument(text);
  return (key) => {
    const value = document.get(key);
    return typeof value === 'string' && !value.includes('{{') ? value : undefined;
  };
}
