import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Cleanup } from './sandbox.ts';

export interface Asked {
  url: URL;
  headers: IncomingMessage['headers'];
  at: number;
}

/** A server on loopback. What `answer` returns is the body: text as it is, anything else as JSON, undefined not at all. */
export async function startHttp(
  cleanup: Cleanup,
  answer: (asked: Asked, response: ServerResponse) => unknown,
  host = '127.0.0.1',
) {
  const requests: Asked[] = [];
  const server = createServer((request, response) => {
    const asked = { url: new URL(request.url!, address), headers: request.headers, at: performance.now() };
    requests.push(asked);
    const body = answer(asked, response);
    if (body !== undefined) response.end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  let connections = 0;
  server.on('connection', () => connections++);
  await once(server.listen(0, host), 'listening');
  const { port } = server.address() as AddressInfo;
  const address: string = `http://${host}:${port}`;
  cleanup(() => server.close().closeAllConnections());
  return { address, port, requests, connections: () => connections };
}
