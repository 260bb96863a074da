import { codeOf, CupelError } from '../../platform/errors.ts';
import type { Execute } from './connection.ts';
import type { SnowflakeSpec } from './settings.ts';

/** A login succeeds even if its warehouse, database or schema cannot be used, so they are asked for. */
export async function checkSession(execute: Execute, spec: SnowflakeSpec): Promise<{ id: string; role: string }> {
  const [session] = await execute(
    `SELECT CURRENT_SESSION() AS "id", CURRENT_ROLE() AS "role", CURRENT_WAREHOUSE() AS "warehouse",
       CURRENT_DATABASE() AS "database", CURRENT_SCHEMA() AS "schema"`,
  );
  const { id, role } = session as { id: string; role: string };
  const missing = (['warehouse', 'database', 'schema'] as const).find((setting) => !session![setting]);
  if (missing) {
    throw new CupelError(
      'destination_refused',
      `The ${missing} ${spec[missing]} does not exist, or the role ${role} may not use it. Create it, or grant USAGE on it.`,
    );
  }
  return { id, role };
}

/** A MERGE outlives a worker that is killed. Left alone, it could put older values over those about to be written. */
export async function cancelStatementsOf(execute: Execute, session: string): Promise<void> {
  await execute(`SELECT SYSTEM$CANCEL_ALL_QUERIES(${BigInt(session)})`).catch((error: unknown) => {
    // Most often that session has long ended.
    if (codeOf(error) !== 'destination_refused') throw error;
  });
}
