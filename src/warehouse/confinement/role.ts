import { type Queryable, select, selectOne } from '../../platform/connection.ts';
import { codeOf } from '../../platform/errors.ts';
import { ident } from '../../sql/quote.ts';

/** Another process made the role at the same moment. */
const ALREADY_MADE = ['42710', '23505'];

/**
 * The role that users' SQL runs as: one that Cupel's user belongs to, and that does not belong to it. A superuser makes
 * its own. The owner of a database may make none, but has pg_database_owner, which holds none of its rights.
 */
export async function confinedRole(on: Queryable): Promise<string | undefined> {
  const { name, isMissing } = await selectOne<{ name: string; isMissing: boolean }>(
    on,
    `SELECT name, rolsuper AND to_regrole(quote_ident(name)) IS NULL AS "isMissing"
     FROM pg_roles, concat(left(rolname, 50), '_confined') name WHERE rolname = current_user`,
  );
  if (isMissing) {
    await on.query(`CREATE ROLE ${ident(name)} NOLOGIN`).catch((error: unknown) => {
      if (!ALREADY_MADE.includes(codeOf(error) ?? '')) throw error;
    });
  }
  const [role] = await select<{ name: string }>(
    on,
    `SELECT rolname AS name FROM pg_roles WHERE rolname IN ($1, 'pg_database_owner')
       AND pg_has_role(oid, 'USAGE') AND NOT pg_has_role(oid, current_user, 'MEMBER') ORDER BY rolname = $1 DESC`,
    [name],
  );
  return role?.name;
}
