import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import type { Cleanup } from './sandbox.ts';

export interface LinkOptions {
  roundTripMs?: number;
  /** Told how many bytes the server has sent on a connection, which are counted from 0. It may end their flow. */
  watch?: (bytes: number, connection: number) => 'stall' | 'cut' | void;
}

/** A port on loopback that leads to another, like a network that is slow or fails. */
export async function startLink(cleanup: Cleanup, to: number, { roundTripMs = 0, watch }: LinkOptions) {
  const sockets: Socket[] = [];
  const later = (work: () => unknown) => (roundTripMs > 0 ? setTimeout(work, roundTripMs / 2) : work());
  let connections = 0;
  const server = createServer({ noDelay: true }, (near) => {
    const connection = connections++;
    const far = connect({ host: '127.0.0.1', port: to, noDelay: true });
    let bytes = 0;
    let isStalled = false;
    near.on('data', (chunk) => later(() => far.write(chunk)));
    far.on('data', (chunk) => {
      const fault = isStalled ? 'stall' : watch?.((bytes += chunk.length), connection);
      if (fault === 'cut') near.destroy();
      else if (fault === 'stall') isStalled = true;
      else later(() => near.write(chunk));
    });
    for (const [one, other] of [
      [near, far],
      [far, near],
    ]) {
      sockets.push(one);
      one.on('error', () => undefined).on('close', () => later(() => other.end()));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanup(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { port: (server.address() as AddressInfo).port, connections: () => connections };
}
