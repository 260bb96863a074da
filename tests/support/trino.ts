import { execFileSync, spawn } from 'node:child_process';
import { generateKeyPairSync, pbkdf2Sync } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import getPort from 'get-port';
import type { TestProject } from 'vitest/node';
import { selectRows } from '../../src/engines/engine.ts';
import { trino } from '../../src/engines/trino/index.ts';
import { raw } from '../../src/sql/sql.ts';
import { ROOT } from './process.ts';

const INSTALLED = process.env.TRINO_HOME ?? '/opt/cupel-trino-server/opt/trino-server';
export const PASSWORD = 'MARKER trino pässword';

export interface Cluster {
  home: string;
  url: string;
  /** It asks for a password or a token. */
  tlsUrl: string;
  ca: string;
  tokenKey: string;
  java: string[];
}

declare module 'vitest' {
  interface ProvidedContext {
    trino?: Cluster;
  }
}

/** Rows come as arrays. */
export function queryOf({ url }: Pick<Cluster, 'url'>) {
  const connection = trino.connect({ kind: 'trino', url, user: 'analyst', catalog: 'iceberg' }, {});
  return (text: string) => selectRows<any[]>(connection, raw(text));
}

/** A coordinator and a worker on loopback, with the catalogs iceberg and hive in one folder. */
export async function startTrino(java = ['-Xmx2G', '-XX:TieredStopAtLevel=1']) {
  if (!existsSync(INSTALLED))
    throw new Error('Trino is not installed. Run scripts/install-trino.sh, or set TRINO_HOME.');
  const home = mkdtempSync(path.join(tmpdir(), 'cupel-trino-'));
  const write = (file: string, content: string) => {
    mkdirSync(path.dirname(path.join(home, file)), { recursive: true });
    writeFileSync(path.join(home, file), content.replace(/^ +/gm, ''));
  };
  mkdirSync(path.join(home, 'plugin'));
  for (const plugin of ['iceberg', 'hive', 'postgresql', 'tpch', 'password-authenticators'])
    symlinkSync(path.join(INSTALLED, 'plugin', plugin), path.join(home, 'plugin', plugin));
  const certificate = 'req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=localhost -addext';
  execFileSync('openssl', [...certificate.split(' '), 'subjectAltName=IP:127.0.0.1'], { cwd: home, stdio: 'ignore' });
  const [key, ca] = ['key.pem', 'ca.pem'].map((file) => readFileSync(path.join(home, file), 'utf8'));
  write('server.pem', key + ca);
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  write('token.pem', publicKey.export({ type: 'spki', format: 'pem' }) as string);
  const hash = pbkdf2Sync(PASSWORD, 'salt', 1000, 64, 'sha1').toString('hex');
  write('passwords', `cupel:1000:${Buffer.from('salt').toString('hex')}:${hash}\n`);

  const [port, tlsPort, workerPort] = await Promise.all([1, 2, 3].map(() => getPort({ host: '127.0.0.1' })));
  const common = (role: string, own: number) => `node.environment=test
    node.id=${role}
    node.bind-ip=127.0.0.1
    node.internal-address=127.0.0.1
    http-server.http.port=${own}
    http-server.log.enabled=false
    discovery.uri=http://127.0.0.1:${port}
    internal-communication.shared-secret=only-for-tests
    plugin.dir=${home}/plugin
    catalog.management=dynamic
    query.max-memory-per-node=${Math.floor(Number(/\d+/.exec(java[0])![0]) * 660)}MB
    query.remote-task.max-error-duration=5s
    exchange.max-error-duration=5s\n`;
  write('worker/etc/config.properties', `${common('worker', workerPort)}coordinator=false`);
  write(
    'coordinator/etc/config.properties',
    `${common('coordinator', port)}node-scheduler.include-coordinator=false
    query.max-history=2000
    http-server.https.enabled=true
    http-server.https.port=${tlsPort}
    http-server.https.keystore.path=${home}/server.pem
    http-server.authentication.type=PASSWORD,JWT
    http-server.authentication.jwt.key-file=${home}/token.pem
    http-server.authentication.allow-insecure-over-http=true`,
  );
  write(
    'coordinator/etc/password-authenticator.properties',
    `password-authenticator.name=file\nfile.password-file=${home}/passwords`,
  );
  for (const file of ['iceberg.properties', 'tpch.properties']) {
    const settings = readFileSync(path.join(ROOT, 'examples/lake/catalog', file), 'utf8');
    write(`coordinator/etc/catalog/${file}`, settings.replace('/data/trino', home));
  }
  write(
    'coordinator/etc/catalog/hive.properties',
    `connector.name=hive
    hive.metastore=file
    hive.security=allow-all
    hive.metastore.catalog.dir=file://${home}/hive`,
  );

  const cluster: Cluster = {
    home,
    url: `http://127.0.0.1:${port}`,
    tlsUrl: `https://127.0.0.1:${tlsPort}`,
    ca,
    tokenKey: privateKey.export({ type: 'pkcs8', format: 'pem' }) as string,
    java,
  };
  const stop = async () => {
    for (const role of ['worker', 'coordinator']) killNode(cluster, role);
    await setTimeout(300);
    rmSync(home, { recursive: true, force: true });
  };
  startNode(cluster, 'coordinator');
  await startWorker(cluster).catch(async (error) => stop().then(() => Promise.reject(error)));
  return { cluster, stop };
}

function startNode({ home, java }: Cluster, role: string) {
  const cwd = path.join(home, role);
  const log = openSync(path.join(cwd, 'log'), 'w');
  const settings = ['-Djdk.attach.allowAttachSelf=true', '-Dconfig=etc/config.properties', '-Dfile.encoding=UTF-8'];
  const child = spawn('java', [...java, ...settings, '-cp', `${INSTALLED}/lib/*`, 'io.trino.server.TrinoServer'], {
    cwd,
    env: { PATH: process.env.PATH, AWS_EC2_METADATA_DISABLED: 'true' },
    stdio: ['ignore', log, log],
  });
  child.unref();
  writeFileSync(path.join(cwd, 'pid'), String(child.pid));
}

export function killNode({ home }: Cluster, role: string) {
  const file = path.join(home, role, 'pid');
  if (!existsSync(file)) return;
  try {
    process.kill(Number(readFileSync(file, 'utf8')), 'SIGKILL');
  } catch {
    // It had ended by itself.
  }
  rmSync(file);
}

/** Returns once a query has run on it. */
export async function startWorker(cluster: Cluster) {
  startNode(cluster, 'worker');
  const query = queryOf(cluster);
  for (const deadline = Date.now() + 240_000; ; await setTimeout(500)) {
    try {
      await query('CREATE SCHEMA IF NOT EXISTS iceberg.probe');
      return await query('CREATE OR REPLACE TABLE iceberg.probe.t AS SELECT 1 AS n');
    } catch (error) {
      const logs = ['coordinator', 'worker'].map((role) => readFileSync(path.join(cluster.home, role, 'log'), 'utf8'));
      if (Date.now() > deadline || logs.some((log) => /ERROR\s+main/.test(log)))
        throw new Error(`Trino did not start:\n${logs.map((log) => log.slice(-3000)).join('\n')}`, { cause: error });
    }
  }
}

export default async function setup(project: TestProject) {
  const { cluster, stop } = await startTrino();
  project.provide('trino', cluster);
  return stop;
}
