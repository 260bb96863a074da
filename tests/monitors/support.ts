import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterTest, eventually } from '../support/sandbox.ts';

/** A webhook's other end. It answers with each of `statuses` in turn, and then with 200. */
export async function startReceiver(statuses: number[] = []) {
  const requests: { url: string; headers: IncomingHttpHeaders; body: string; event: any }[] = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      requests.push({ url: request.url!, headers: request.headers, body, event: JSON.parse(body) });
      response.writeHead(statuses.shift() ?? 200, { location: '/elsewhere' }).end();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => server.close().closeAllConnections());
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/hook`,
    requests,
    statuses,
    async events(amount: number) {
      await eventually(() => requests.length >= amount);
      return requests.map(({ event }) => event);
    },
  };
}

export function later(days: number) {
  return new Date(Date.now() + days * 86_400_000);
}
