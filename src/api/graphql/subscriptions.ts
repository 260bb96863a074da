import type { IncomingHttpHeaders } from 'node:http';
import type { FastifyRequest } from 'fastify';
import type { Service } from '../../runs/service.ts';
import { gateOf } from '../access/gate.ts';

const GREETING_MS = 10_000;

/** A browser cannot add a header to a WebSocket, so its key is checked with the first message instead. */
export function opensSocket({ method, routeOptions, headers }: FastifyRequest): boolean {
  return method === 'GET' && headers.upgrade?.toLowerCase() === 'websocket' && routeOptions.url === '/graphql';
}

/** Closes a socket that never shows a key. */
export function awaitGreeting(request: FastifyRequest): void {
  setTimeout(() => request.actor || request.socket.destroy(), GREETING_MS).unref();
}

/** The key is a header of the handshake, or stands as one in the payload of `connection_init`. */
export function socketGuard(service: Service): (message: { payload?: { headers?: object } }) => Promise<boolean> {
  // mercurius calls it as a method of the connection.
  return async function onConnect(this: { context: { request: FastifyRequest } }, { payload }) {
    const { request } = this.context;
    // A socket keeps the key that it first showed.
    if (request.actor) return true;
    const given = Object.entries(payload?.headers ?? payload ?? {}).filter(([, value]) => typeof value === 'string');
    const headers: IncomingHttpHeaders = Object.fromEntries(given.map(([name, value]) => [name.toLowerCase(), value]));
    const gate = gateOf(service);
    try {
      await gate.admit(request, { ...request.headers, ...headers });
    } catch {
      return false;
    }
    const { socket, caller } = request;
    if (!socket.destroyed)
      socket.once(
        'close',
        gate.watch(caller, () => socket.destroy()),
      );
    return true;
  };
}
