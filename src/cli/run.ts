import { DateTime } from 'luxon';
import { readDefinitions } from '../catalog/definitions.ts';
import { isEphemeral } from '../definitions/ephemeral.ts';
import { validate } from '../definitions/validate.ts';
import { readConfig } from '../platform/config.ts';
import { CupelError } from '../platform/errors.ts';
import { applyProject } from '../projects/apply.ts';
import { loadProject, type LocalProject } from '../projects/load.ts';
import { targetOf } from '../publish/targets/index.ts';
import { watchRun } from '../runs/history/read.ts';
import { startWorkers } from '../runs/jobs/workers.ts';
import { type Run, RunRequest } from '../runs/schemas.ts';
import { openService, type Service } from '../runs/service.ts';
import { cancelRun, triggerRun } from '../runs/trigger.ts';
import { runUpkeepOnce } from '../runs/upkeep/upkeep.ts';
import { EXIT, onStopSignal } from './exit.ts';
import { progressPrinter } from './progress.ts';
import { summaryOf } from './summary.ts';

export interface RunOptions {
  json?: boolean;
  select?: string[];
  fullRefresh?: boolean;
  force?: boolean;
  dryRun?: boolean;
  explain?: boolean;
  env?: string;
  start?: string;
  end?: string;
}

export async function runCommand(path: string, options: RunOptions): Promise<number> {
  const config = readConfig(process.env);
  const project = await loadProject(path);
  for (const note of project.dbt?.notes ?? []) console.error(note);
  const service = await openService(config, 'warn');
  try {
    const { takesProposals, delivers } = targetOf(requestOf(project, options));
    if (!takesProposals) await applyLocalProject(service, project);
    await startWorkers(service, { sendsAlerts: delivers });
    const { status, error } = await runProject(service, project, options);
    if (!takesProposals) await runUpkeepOnce(service);
    if (status === 'succeeded' || status === 'blocked') return EXIT[status];
    return error?.code === 'invalid_definition' ? EXIT.badUsage : EXIT.failed;
  } finally {
    await service.close();
  }
}

export async function applyLocalProject(
  { database }: Service,
  { name, folder, project }: LocalProject,
  options: { checksColumns?: boolean } = {},
): Promise<void> {
  const paths = async (): Promise<Map<string, unknown>> => {
    const sources = [...(await readDefinitions(database.catalog)).source];
    return new Map(sources.map(([source, { spec }]) => [source, 'path' in spec && spec.path]));
  };
  const before = await paths();
  const author = { actor: localActor(), origin: { folder } };
  const {
    orphaned,
    created,
    removed,
    updated,
    warnings = [],
  } = await applyProject(database, name, project, author, options);
  for (const warning of warnings) console.error(warning);
  // Two folders of one name are one project, which is easily overlooked.
  for (const [source, path] of updated.length > 0 ? await paths() : []) {
    if (before.has(source) && before.get(source) !== path)
      console.error(`The source ${source} now reads ${String(path)} instead of ${String(before.get(source))}.`);
  }
  if (orphaned.length > 0 && created.length + updated.length + removed.length > 0) {
    console.error(
      `Nothing defines ${orphaned.join(', ')} any more. Such a table is not served, and its rows stay until it is deleted with drop=true.`,
    );
  }
}

/** Runs what a project defines, with progress on standard error and the result on standard output. */
export async function runProject(service: Service, local: LocalProject, options: RunOptions): Promise<Run> {
  const request = requestOf(local, options);
  const proposed = targetOf(request).takesProposals
    ? { project: { ...local.project, project: local.name }, origin: { folder: local.folder } }
    : undefined;
  const trigger = { actor: localActor(), proposed };
  const id = await triggerRun(service, validate(RunRequest, request, 'invalid_request'), trigger);
  const forget = onStopSignal(() => void cancelRun(service, id).catch(() => undefined));
  const show = progressPrinter(process.stderr);
  let run: Run | undefined;
  try {
    for await (run of watchRun(service, id)) if (!options.json) show(run);
  } finally {
    forget();
  }
  console.log(options.json ? JSON.stringify(run, null, 2) : `\n${await summaryOf(service.database, run!)}`);
  return run!;
}

function requestOf({ project }: LocalProject, options: RunOptions): RunRequest {
  const own = [
    ...Object.keys(project.tables ?? {}).map((name) => `silver.${name}`),
    ...Object.entries(project.models ?? {}).flatMap(([name, spec]) => (isEphemeral(spec) ? [] : `gold.${name}`)),
    ...Object.values(project.destinations ?? {}).flatMap(({ deliver = {} }) => Object.values(deliver)),
  ];
  return {
    ...(options.select ? { select: options.select } : { sources: Object.keys(project.sources ?? {}), select: own }),
    ...intervalOption(options),
    ...(options.fullRefresh && { full_refresh: true }),
    ...(options.dryRun && { dry_run: true }),
    ...(options.explain && { explain: true }),
    ...(options.env !== undefined && { environment: options.env }),
    ...(options.force && { force: true }),
  };
}

function intervalOption({ start, end }: RunOptions): Pick<RunRequest, 'interval'> {
  if (start === undefined && end === undefined) return {};
  const instant = (option: string, text = ''): string => {
    const parsed = DateTime.fromISO(text, { zone: 'UTC' });
    if (parsed.isValid) return parsed.toISO();
    throw new CupelError('invalid_request', `${option} needs a date or time, such as 2026-01-05 or 2026-01-05T19:00Z.`);
  };
  return { interval: { start: instant('--start', start), end: instant('--end', end) } };
}

export function localActor(): string {
  return process.env.USER ? `cli:${process.env.USER}` : 'cli';
}
