// Trino's client protocol: a POST starts a query, and each reply names the next to ask for.
import type { Agent, Dispatcher } from 'undici';
import { codeOf, CupelError, messageOf } from '../../platform/errors.ts';
import { guardedLookup, refuseForbiddenAddress } from '../../platform/outbound.ts';
import { pause, retryAfterMs } from '../../platform/retry.ts';
import { originOf, type TrinoSpec } from './settings.ts';
import type { TypeSignature } from './types.ts';

export interface Reply {
  nextUri?: string;
  columns?: { name: string; typeSignature: TypeSignature }[];
  data?: unknown[][];
  updateCount?: number;
  error?: { message?: string; errorName: string; errorType: string };
}

/** A gateway in front of Trino answers so when it wants to be asked again. */
const BUSY = [429, 502, 503, 504];
const MOST_TRIES = 6;
const TIMEOUT_MS = 60_000;
/** The errors that come from the state of the cluster, and not from the query. */
const PASSING =
  /^(REMOTE_|PAGE_TRANSPORT_|SERVER_|NO_NODES_|TOO_MANY_REQUESTS_|ABANDONED_|GENERIC_INSUFFICIENT_RESOURCES|CLUSTER_OUT_OF_MEMORY|QUERY_QUEUE_FULL|ICEBERG_COMMIT_ERROR|TRANSACTION_CONFLICT)/;

/** By the authority that they trust. They keep connections open between queries. */
const agents = new Map<string | undefined, Agent>();

/** Runs a statement to its end. If the caller stops early, or `signal` fires, the query is cancelled. */
export async function* repliesTo(
  spec: TrinoSpec,
  statement: string,
  source: string,
  signal?: AbortSignal,
): AsyncGenerator<Reply> {
  let next: string | undefined;
  try {
    // Not interrupted, as only its reply says how to cancel the query.
    signal?.throwIfAborted();
    let reply = await ask(spec, { method: 'POST', path: '/v1/statement', body: statement }, source);
    for (;;) {
      // Only its path is used, so that the credentials go nowhere else.
      next = reply.nextUri?.replace(/^https?:\/\/[^/]+/, '');
      if (reply.error) throw errorOf(reply.error);
      yield reply;
      if (!next) return;
      reply = await ask(spec, { method: 'GET', path: next, signal }, source);
    }
  } catch (error) {
    signal?.throwIfAborted();
    throw error;
  } finally {
    if (next) await ask(spec, { method: 'DELETE', path: next }, source).catch(() => undefined);
  }
}

async function ask(spec: TrinoSpec, request: Dispatcher.RequestOptions, source: string): Promise<Reply> {
  const { origin, host, hostname } = originOf(spec);
  refuseForbiddenAddress(hostname);
  const { user, password, token, tls_ca: ca } = spec;
  const { Agent: Connections } = await import('undici');
  if (!agents.has(ca)) agents.set(ca, new Connections({ connect: { lookup: guardedLookup, ca } }));
  const headers = {
    'content-type': 'text/plain; charset=utf-8',
    'x-trino-user': user,
    'x-trino-source': source,
    'x-trino-time-zone': 'UTC',
    // Without this, every timestamp is described as having milliseconds.
    'x-trino-client-capabilities': 'PARAMETRIC_DATETIME',
    // Trino reads these as Latin-1.
    ...(password && { authorization: `Basic ${Buffer.from(`${user}:${password}`, 'latin1').toString('base64')}` }),
    ...(token && { authorization: `Bearer ${token}` }),
  };
  const options = { ...request, origin, headers, headersTimeout: TIMEOUT_MS, bodyTimeout: TIMEOUT_MS };
  for (let tries = 1; ; tries++) {
    let status: number, wait: number, text: string;
    try {
      const reply = await agents.get(ca)!.request(options);
      [status, text] = [reply.statusCode, await reply.body.text()];
      wait = retryAfterMs(String(reply.headers['retry-after']));
    } catch (error) {
      if (error instanceof CupelError) throw error;
      if (/CERT|SSL|TLS|SIGNATURE/.test(codeOf(error) ?? ''))
        throw new CupelError('engine_refused', `TLS to ${host} failed: ${messageOf(error)}. Check url and tls_ca.`);
      throw new CupelError('engine_unavailable', `Cannot reach Trino at ${host}: ${messageOf(error)}.`);
    }
    if (request.method === 'DELETE') return {};
    if (status === 200 && text.startsWith('{')) return JSON.parse(text) as Reply;
    if (!BUSY.includes(status) || tries === MOST_TRIES) throw refusal(host, status, request.method === 'GET');
    await pause(Math.min(Math.max(wait, 100 * 2 ** tries), TIMEOUT_MS));
  }
}

/** The body is left out, so that an engine cannot be used to read what an address serves. */
function refusal(host: string, status: number, hasBegun: boolean): CupelError {
  if (status === 401 || status === 403)
    return new CupelError('engine_refused', `${host} answered ${status}. Check the user, and the password or token.`);
  return status >= 500 || status === 429 || hasBegun
    ? new CupelError('engine_unavailable', `${host} answered ${status}.`)
    : new CupelError('engine_refused', `${host} answered ${status}, and not as Trino does. Check the url.`);
}

function errorOf({ message = '', errorName, errorType }: NonNullable<Reply['error']>): CupelError {
  // Its line and column are those of Cupel's statement, not of the user's SQL.
  const text = `Trino: ${message.replace(/^line \d+:\d+: /, '').replace(/\.$/, '') || errorName}.`;
  const cause = Object.assign(new Error(message), { code: errorName });
  if (PASSING.test(errorName)) return new CupelError('engine_unavailable', text, { cause });
  if (/^((TABLE|SCHEMA|CATALOG)_)?NOT_FOUND$/.test(errorName)) return new CupelError('not_found', text, { cause });
  const isOfSql = errorType === 'USER_ERROR' && errorName !== 'PERMISSION_DENIED';
  return new CupelError(isOfSql ? 'sql_error' : 'engine_refused', text, { cause });
}
