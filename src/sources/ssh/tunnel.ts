import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import type { ClientChannel } from 'ssh2';
import { CupelError, messageOf } from '../../platform/errors.ts';
import type { SshConnection } from './connection.ts';

/** How a server says that its configuration forbids a channel (RFC 4254). */
const PROHIBITED = 1;

/** While `use` runs, a port on loopback leads to `host` as the SSH server sees it, by one channel for each socket. */
export async function withTunnel<Result>(
  ssh: SshConnection,
  { host, port }: { host: string; port: number },
  use: (localPort: number) => Promise<Result>,
): Promise<Result> {
  const openChannel = (): Promise<ClientChannel> =>
    ssh.ask((done) => ssh.client.forwardOut('127.0.0.1', 0, host, port, done));
  // Opened ahead, as a driver would see only a closed socket, and keep trying.
  let first: ClientChannel | undefined = await openChannel().catch((error: Error & { reason?: unknown }) => {
    if (error instanceof CupelError) throw error;
    throw new CupelError(
      error.reason === PROHIBITED ? 'source_refused' : 'source_unavailable',
      `${ssh.address} cannot forward to ${host}:${port}: ${messageOf(error)}. It must allow TCP forwarding, and the host is named as that server sees it.`,
    );
  });

  const sockets = new Set<Socket>();
  const closeSockets = (): void => sockets.forEach((socket) => socket.destroy());
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket)).on('error', () => undefined);
    const opening = first ? Promise.resolve(first) : openChannel();
    first = undefined;
    opening.then((channel) => pipeline(socket, channel, socket, () => socket.destroy())).catch(() => socket.destroy());
  });
  ssh.client.once('close', closeSockets);
  try {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return await use((server.address() as AddressInfo).port);
  } catch (error) {
    throw ssh.failure ?? error;
  } finally {
    server.close();
    closeSockets();
  }
}
