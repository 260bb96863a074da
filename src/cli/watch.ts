import { stat } from 'node:fs/promises';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { CupelError } from '../platform/errors.ts';
import { repeat } from '../platform/repeat.ts';
import { asCupelError } from '../postgres/errors.ts';
import { clearProjectError, saveProjectError } from '../projects/errors.ts';
import { listModelFiles, loadProject, type LocalProject, PROJECT_FILES } from '../projects/load.ts';
import type { Service } from '../runs/service.ts';
import { applyLocalProject } from './run.ts';

// Polls, because file events do not cross Docker or network mounts, and miss a file that an editor saves by renaming.
const POLL_MS = 300;
/** An edit may be refused for a reason outside the files, such as a table that is yet to be created. */
const RETRY_MS = 5000;

/** Applies each edit to the project that `given` names, until the service closes. `served` is what is applied now. */
export function watchProject(service: Service, given: string, served: LocalProject): void {
  const { database, logger } = service;
  /** The files' state at the last poll, and when they were last loaded. */
  let seen: string | undefined;
  let loaded: string | undefined;
  let failure: { project: string; message: string; triedAt: number } | undefined;

  async function apply(edited: LocalProject): Promise<void> {
    const isChanged = !isDeepStrictEqual(edited, served);
    // A missing or empty file would remove every definition; a missing one would also publish the files as they are.
    if (served.file && !edited.file)
      throw new CupelError('invalid_definition', `${served.file} is missing. Put it back.`);
    if (isChanged && edited.isBlank)
      throw new CupelError(
        'invalid_definition',
        `${edited.file} is empty. To remove every definition, write {} in it.`,
      );
    if (isChanged) await applyLocalProject(service, edited, { checksColumns: true });
    served = edited;
    if (isChanged || failure) logger.info(`The project ${edited.name} is applied as its files now have it.`);
  }

  async function report(message: string): Promise<void> {
    const project = failure?.project ?? served.name;
    if (message !== failure?.message)
      logger.error(`An edit to the project ${project} was not applied, so its earlier definitions stand. ${message}`);
    failure = { project, message, triedAt: Date.now() };
    await saveProjectError(database.pool, project, message);
  }

  async function clearFailure(): Promise<void> {
    if (failure) await clearProjectError(database.pool, failure.project);
    failure = undefined;
  }

  /** Loads the files only once they are unchanged between two polls, since a save or a checkout takes several writes. */
  async function poll(): Promise<void> {
    const state = await stateOf(served);
    const isStable = state === seen;
    seen = state;
    const isDue = state !== loaded || (failure && Date.now() - failure.triedAt >= RETRY_MS);
    if (!isStable || !isDue) return;
    try {
      const edited = await loadProject(given);
      if (state !== (await stateOf(served))) return;
      await apply(edited);
      await clearFailure();
      loaded = state;
    } catch (error) {
      loaded = state;
      await report(asCupelError(error).message);
    }
  }

  const warn = (error: unknown): void => logger.warn({ err: error }, 'The project’s files could not be checked');
  const loop = repeat(POLL_MS, () => poll().catch(warn));
  service.beforeClose(async () => {
    await loop.stop();
    await clearFailure().catch(warn);
  });
}

/** Changes whenever one of the project's files is written, replaced, added or removed. */
async function stateOf({ folder, file, dbt }: LocalProject): Promise<string> {
  const models = path.join(folder, 'models');
  const files = [
    ...PROJECT_FILES.map((name) => path.join(folder, name)),
    ...(dbt?.files ?? []),
    ...(file ? [file, ...(await listModelFiles(models).catch(() => [])).map((name) => path.join(models, name))] : []),
  ];
  const states = files.map(async (name) => {
    const found = await stat(name).catch(() => undefined);
    return [name, found?.ino, found?.size, found?.mtimeMs, found?.ctimeMs];
  });
  return JSON.stringify(await Promise.all(states));
}
