import { Clusters } from '../build/engine/cluster.ts';
import { findLogin } from '../build/engine/copy-to-engine.ts';
import { Workspace } from '../build/workspace.ts';
import type { Snapshot } from '../catalog/snapshot.ts';
import { neighboursOf } from '../definitions/nodes.ts';
import { selectRows } from '../engines/engine.ts';
import { CupelError } from '../platform/errors.ts';
import { someOf } from '../platform/wording.ts';
import { selectOne, type Session } from '../postgres/connection.ts';
import type { Database } from '../postgres/database.ts';
import { qualified, sql } from '../sql/sql.ts';

/** Tries an engine and its catalogs, and checks that its login to Postgres can read no more than it must. */
export async function testEngine(database: Database, { definitions, graph }: Snapshot, name: string): Promise<string> {
  const cluster = new Clusters(database, definitions).get(name);
  const { catalog, postgres_catalog } = cluster.spec;
  const connection = await cluster.connect();
  const reached = `${await connection.describe()}, and the catalog ${catalog}.`;
  await selectRows(connection, sql`SELECT count(*) FROM ${qualified([catalog, 'information_schema', 'schemata'])}`);
  if (!postgres_catalog) return reached;
  const inputs = [...graph.nodes.values()].filter(({ engine }) => engine?.name === name).flatMap(neighboursOf);
  // The lock keeps a run from taking the workspace for an abandoned one.
  return database.locked([`engine:${name}`], async (session) => {
    const workspace = new Workspace(
      (await selectOne<{ pid: number }>(session, sql`SELECT pg_backend_pid() AS pid`)).pid,
    );
    try {
      const login = await findLogin(session, cluster, await workspace.newSchema(session));
      await requireFewRights(session, login, inputs);
      return `${reached} ${postgres_catalog} logs in as ${login}, which can read only what it is given.`;
    } finally {
      await workspace.drop(session);
    }
  });
}

/** Whoever may query the cluster has that login's rights. */
async function requireFewRights(session: Session, login: string, inputs: string[]): Promise<void> {
  const { tables, isPowerful } = await selectOne<{ tables: string[]; isPowerful: boolean }>(
    session,
    sql`WITH roles AS (SELECT * FROM pg_roles WHERE pg_has_role(${login}::name, oid, 'MEMBER'))
      SELECT EXISTS (SELECT FROM roles WHERE rolsuper OR rolcreaterole OR rolreplication OR rolname ~ '^pg_.*_server_') AS "isPowerful",
        ARRAY(SELECT DISTINCT id FROM roles, pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace, concat(nspname, '.', relname) id
          WHERE relkind IN ('r', 'v', 'p', 'm') AND nspname ~ '^(cupel(?!_work).*|audit|bronze|(.*_)?(silver|gold))$' AND (
            has_table_privilege(roles.oid, pg_class.oid, 'INSERT, UPDATE, DELETE, TRUNCATE')
            OR (has_any_column_privilege(roles.oid, pg_class.oid, 'SELECT') AND id <> ALL(${inputs}))) ORDER BY 1) AS tables`,
  );
  if (!isPowerful && tables.length === 0) return;
  const excess = isPowerful ? 'has an administrator’s rights' : `can read or change ${someOf(tables, 5)}`;
  throw new CupelError(
    'engine_refused',
    `Its postgres_catalog logs in as ${login}, which ${excess}. So can anyone who queries the cluster. Give it a login with no rights: each run grants what it needs.`,
  );
}
