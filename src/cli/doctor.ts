import { findConfinement } from '../build/confinement/role.ts';
import { readDefinitions } from '../catalog/definitions.ts';
import { KIND_KNOWLEDGE, readStreams } from '../catalog/snapshot.ts';
import { type Definitions, noDefinitions } from '../definitions/definitions.ts';
import { withEphemeralAsViews } from '../definitions/ephemeral.ts';
import { buildGraph, type Graph } from '../definitions/graph.ts';
import { testDestination } from '../destinations/registry.ts';
import { testSource } from '../ingest/inspect.ts';
import { type Config, readConfig } from '../platform/config.ts';
import { CupelError, faultError } from '../platform/errors.ts';
import { count } from '../platform/wording.ts';
import { checkServer, selectOne, withConnection } from '../postgres/connection.ts';
import { Database } from '../postgres/database.ts';
import { asCupelError } from '../postgres/errors.ts';
import { locateDatabase } from '../postgres/locate.ts';
import { pendingMigrations } from '../postgres/migrate.ts';
import { loadProject } from '../projects/load.ts';
import { overlayProject } from '../projects/overlay.ts';
import { testEngine } from '../projects/test-engine.ts';
import { checkModels } from '../projects/testing/check-models.ts';
import { resolveLinks } from '../sources/files/paths.ts';
import { sql } from '../sql/sql.ts';
import { EXIT } from './exit.ts';
import { printable, styled } from './terminal.ts';

/** Runs one examination and prints its result. Returns whether it passed. */
type Examine = (subject: string, examination: () => Promise<string>) => Promise<boolean>;

/** Checks the setup without changing it: applies no project and no migration. */
export async function doctorCommand(path: string | undefined): Promise<number> {
  let problems = 0;
  const examine: Examine = async (subject, examination) => {
    const { passed, text } = await examination().then(
      (summary) => ({ passed: true, text: summary }),
      (error: unknown) => ({ passed: false, text: asCupelError(error).message }),
    );
    if (!passed) problems++;
    const mark = passed ? styled(process.stdout, 'green', '✓') : styled(process.stdout, 'red', '✗');
    console.log(`${mark} ${subject}: ${printable(text, { keepLines: true })}`);
    return passed;
  };

  const config = readConfig(process.env);
  for (const root of config.fileRoots) await examine('CUPEL_FILE_ROOTS', () => resolveLinks(root));
  const server = await locateDatabase(config).catch(
    (error: unknown) => void examine('Database', () => Promise.reject(error)),
  );
  let database: Database | undefined;
  try {
    const isUsable = await (server &&
      examine('Database', async () => {
        const { summary, isCurrent } = await examineDatabase(config, server.url);
        if (isCurrent) database = await Database.open(server.url, config);
        return summary;
      }));
    const definitions = database ? await readDefinitions(database.catalog) : noDefinitions();
    const isValid = path === undefined || (await examine('Project', () => addProject(definitions, path, database)));
    if (isUsable) await examine('Your SQL', async () => examineSql(server!.url, await graphOf(definitions, database)));
    if (isUsable && isValid && definitions.model.size > 0)
      await examine('Models', async () => {
        const graph = await graphOf(withEphemeralAsViews(definitions), database);
        return withConnection(server!.url, (session) => checkModels({ session, database, definitions, graph }));
      });
    for (const name of database ? definitions.engine.keys() : [])
      await examine(`Engine ${name}`, async () =>
        testEngine(database!, { definitions, graph: await graphOf(definitions, database) }, name),
      );
    for (const source of database ? definitions.source.values() : []) {
      await examine(`Source ${source.name}`, () => testSource(database!, source, definitions));
    }
    for (const { name, spec } of database ? definitions.destination.values() : [])
      await examine(`Destination ${name}`, () => testDestination(database!, spec));
  } finally {
    await database?.close();
    await server?.release();
  }
  console.log(problems === 0 ? '\nNo problems found.' : `\n${count(problems, 'problem')} found.`);
  return problems === 0 ? EXIT.succeeded : EXIT.failed;
}

function examineDatabase({ databaseUrl, home }: Config, url: string): Promise<{ summary: string; isCurrent: boolean }> {
  return withConnection(url, async (client) => {
    const version = await checkServer(client);
    const { allowed } = await selectOne<{ allowed: boolean }>(
      client,
      sql`SELECT has_database_privilege(current_database(), 'CREATE') AS allowed`,
    );
    if (!allowed)
      throw new CupelError(
        'invalid_setting',
        `${client.user} may not create schemas. Run: GRANT CREATE ON DATABASE "${client.database}" TO "${client.user}".`,
      );
    const pending = await pendingMigrations(client);
    const place = `${client.host}:${client.port}/${client.database}${databaseUrl ? '' : `, private, in ${home}`}`;
    const rest =
      pending.length > 0
        ? ` The next start applies ${count(pending.length, 'migration')}; sources and destinations can be tried after that.`
        : '';
    return { summary: `Postgres ${version} at ${place}.${rest}`, isCurrent: pending.length === 0 };
  });
}

async function examineSql(url: string, { nodes }: Graph): Promise<string> {
  const { role, refusal } = await withConnection(url, findConfinement);
  if (role) return `It runs as the role ${role}.`;
  if ([...nodes.values()].some(({ userSql, engine }) => userSql.size > 0 && !engine))
    throw new CupelError('invalid_setting', refusal);
  return `There is none yet, and it would be refused. ${refusal}`;
}

async function graphOf(definitions: Definitions, database: Database | undefined): Promise<Graph> {
  const streams = database ? await readStreams(database.catalog) : { stored: [], declarations: [], ...KIND_KNOWLEDGE };
  return buildGraph(definitions, streams);
}

async function addProject(definitions: Definitions, path: string, database: Database | undefined): Promise<string> {
  const local = await loadProject(path);
  await overlayProject(definitions, local);
  const { faults } = await graphOf(definitions, database);
  if (faults.length > 0) throw faultError('invalid_definition', faults);
  return `${local.name} in ${local.folder} is valid.`;
}
