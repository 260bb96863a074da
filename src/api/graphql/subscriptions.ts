import type { IncomingHttpHeaders } from 'node:http';
import type { FastifyRequest } from 'fastify';
import type { Service } from '../../runs/service.ts';
import { authenticate } from '../keys.ts';

/** A browser cannot add a header to a WebSocket, so its key is checked with the first message instead. */
export function opensSocket({ routeOptions, headers }: FastifyRequest): boolean {
  return headers.upgrade?.toLowerCase() === 'websocket' && routeOptions.url === '/graphql';
}

/** The key is a header of the handshake, or stands as one in the payload of `connection_init`. */
export function socketGuard(service: Service): (message: { payload?: { headers?: object } }) => Promise<boolean> {
  // mercurius calls it as a method of the connection.
  return async function onConnect(this: { context: { request: FastifyRequest } }, { payload }) {
    const given = Object.entries(payload?.headers ?? payload ?? {}).filter(([, value]) => typeof value === 'string');
    const headers: IncomingHttpHeaders = Object.fromEntries(given.map(([name, value]) => [name.toLowerCase(), value]));
    return authenticate(service, { ...this.context.request.headers, ...headers }).then(
      () => true,
      () => false,
    );
  };
}
