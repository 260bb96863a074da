import { totalmem } from 'node:os';

const MEGABYTE = 2 ** 20;

/** The private server's settings, sized to this machine. Nothing here weakens durability. */
export function serverSettings(port: number): Record<string, string | number> {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Infinity) / MEGABYTE;
  const share = (part: number, least: number, most: number): string =>
    `${Math.round(Math.min(Math.max(memory * part, least), most))}MB`;
  return {
    port,
    listen_addresses: '127.0.0.1',
    unix_socket_directories: "''",
    max_connections: 200,
    max_locks_per_transaction: 256,
    shared_buffers: share(1 / 8, 128, 1024),
    work_mem: share(1 / 64, 16, 256),
    maintenance_work_mem: share(1 / 32, 64, 256),
    // Without replicas, a table that is created and filled in one transaction skips the write-ahead log.
    wal_level: 'minimal',
    max_wal_senders: 0,
    max_wal_size: '8GB',
    jit: 'off',
    timezone: 'UTC',
    log_checkpoints: 'off',
  };
}
