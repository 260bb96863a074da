import pg from 'pg';
import { codeOf, CupelError, messageOf } from './errors.ts';

const LOST_CONNECTION = /^(08|57P0|ECONNRESET|ECONNREFUSED|EPIPE|ETIMEDOUT|P1001|P1017)/;
const OUT_OF_RESOURCES = /^53/;
const LOST_A_RACE = /^(40001|40P01|55P03)/;

/** Sorts any error into one the user can act on; what cannot be sorted is `internal`. */
export function asCupelError(error: unknown): CupelError {
  if (error instanceof CupelError) return error;
  const code = codeOf(error) ?? '';
  const message = messageOf(error);
  const options = { cause: error };
  // pg reports a closed socket without a code.
  if (LOST_CONNECTION.test(code) || /^Connection terminated|is not queryable$/.test(message)) {
    return new CupelError('database_unavailable', `The connection to Postgres was lost: ${message}.`, options);
  }
  if (!(error instanceof pg.DatabaseError)) return new CupelError('internal', message, options);
  if (OUT_OF_RESOURCES.test(code)) {
    return new CupelError('database_unavailable', `Postgres ran out of resources: ${message}.`, options);
  }
  const text = [`${message}.`, error.detail, error.hint].filter(Boolean).join(' ');
  return new CupelError(LOST_A_RACE.test(code) ? 'table_busy' : 'sql_error', text, options);
}

/** Says which address was tried and what most likely fixes it, without the password. */
export function connectionError(error: unknown, { host, port, user, database }: pg.Client): CupelError {
  const message = `Cannot connect to Postgres at ${host}:${port} (database ${database}, user ${user}): ${messageOf(error)}.`;
  return new CupelError('database_unavailable', `${message} ${likelyFix(error, host)}`, { cause: error });
}

function likelyFix(error: unknown, host: string): string {
  switch (codeOf(error)) {
    case 'ENOTFOUND':
    case 'EAI_AGAIN':
      return `Check the host name in DATABASE_URL. A Compose service name such as "${host}" resolves only inside its network.`;
    case '28P01':
    case '28000':
      return 'Check the user and password in DATABASE_URL; characters such as @, / and # must be percent-encoded.';
    case '3D000':
      return 'Create that database, or name an existing one in DATABASE_URL.';
    default:
      return ['localhost', '127.0.0.1', '::1'].includes(host)
        ? `Check that Postgres is running on that port. Inside a container, ${host} is the container itself: use the database's service name or host.docker.internal. Or unset DATABASE_URL to use a private Postgres.`
        : 'Check DATABASE_URL, that Postgres is running, and that no firewall is in the way.';
  }
}
