import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Base } from './base.ts';
import { denied, notFound, Refused, refused, routesOf } from './routes.ts';

export const TOKEN = 'patStandIn.not-a-real-token';
const SCOPES = ['data.records:read', 'data.records:write', 'schema.bases:read', 'schema.bases:write', 'webhook:manage'];

const tooMany = (error: string) => new Refused(429, { errors: [{ error, message: 'Too many requests.' }] });
const REFUSALS = {
  quota: () => tooMany('PUBLIC_API_BILLING_LIMIT_EXCEEDED'),
  dead_iterator: () => refused(422, 'LIST_RECORDS_ITERATOR_NOT_AVAILABLE'),
  bad_formula: () => refused(422, 'INVALID_FILTER_BY_FORMULA'),
  unavailable: () => new Refused(503, { error: { type: 'RETRIABLE_ERROR' } }, { 'retry-after': '0' }),
};
/** These spoil a reply after its work has been done. */
const MISHAPS = {
  truncated: (response: ServerResponse, json: string) => response.end(json.slice(0, json.length >> 1)),
  stalled: (response: ServerResponse, json: string) => response.write(json.slice(0, 1)),
  dropped: (response: ServerResponse) => response.destroy(),
  hollow: (response: ServerResponse) => response.end('{}'),
  no_records: (response: ServerResponse) => response.end('{"records":[]}'),
  gateway: (response: ServerResponse) => response.writeHead(502).end('<h1>Bad Gateway</h1>'),
};
export type Fault = keyof typeof REFUSALS | keyof typeof MISHAPS | 'burst';

export interface Call {
  method: string;
  path: string;
  query: URLSearchParams;
  at: number;
  status?: number;
}

/**
 * Airtable's API on loopback, at its strictest: the window slides, and a call during the penalty starts it anew.
 * Tests shorten the penalty and raise the rate.
 */
export async function startAirtable(base: Base, { perSecond = 5, penaltyMs = 30_000, latencyMs = () => 0 } = {}) {
  const routes = routesOf(base);
  let penaltyEnds = 0;

  const answer = (request: IncomingMessage, call: Call, body: string, fault: Fault | void) => {
    const windowStart = standIn.calls[standIn.calls.lastIndexOf(call) - perSecond]?.at ?? -Infinity;
    if (fault === 'burst' || call.at - windowStart < 1000 || call.at < penaltyEnds) {
      penaltyEnds = call.at + penaltyMs;
      throw tooMany('RATE_LIMIT_REACHED');
    }
    if (request.url!.length > 16_000) throw refused(413, 'REQUEST_TOO_LARGE');
    if (request.headers.authorization !== `Bearer ${TOKEN}`) throw refused(401, 'AUTHENTICATION_REQUIRED');
    if (fault && fault in REFUSALS) throw REFUSALS[fault]();
    const route = routes.find(([method, path]) => method === call.method && path.test(call.path));
    if (!route) throw notFound();
    const [, path, scope, handle] = route;
    const [, baseId, ...ids] = path.exec(call.path)!;
    if (!standIn.scopes.has(scope) || (baseId && baseId !== base.id)) throw denied();
    return handle({ query: call.query, body: body ? JSON.parse(body) : undefined }, ...ids);
  };

  const serve = async (request: IncomingMessage, response: ServerResponse) => {
    const at = performance.now();
    const { pathname, searchParams: query } = new URL(request.url!, 'http://stand-in');
    const call: Call = { method: request.method!, path: pathname.replace(/^\/v0\/|\/$/g, ''), query, at };
    standIn.calls.push(call);
    const body = await text(request);
    const fault = standIn.onCall?.(call);
    let json: string;
    try {
      json = JSON.stringify(answer(request, call, body, fault));
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      response.statusCode = error.status;
      response.setHeaders(new Headers(error.headers));
      json = JSON.stringify(error.body);
    }
    call.status = response.statusCode;
    const wait = at + latencyMs() - performance.now();
    if (wait > 0) await sleep(wait);
    response.setHeader('content-type', 'application/json').setHeader('date', new Date(base.now()).toUTCString());
    if (fault && fault in MISHAPS) MISHAPS[fault](response, json);
    else response.end(json);
  };

  const server = createServer(
    { maxHeaderSize: 64_000, keepAliveTimeout: 60_000 },
    (request, response) => void serve(request, response),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const standIn = {
    endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    calls: [] as Call[],
    scopes: new Set(SCOPES),
    /** Sees each call before it is answered. It may change the base, or return a fault. */
    onCall: undefined as ((call: Call) => Fault | void) | undefined,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
  return standIn;
}
