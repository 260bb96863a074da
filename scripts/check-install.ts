// Installs Cupel in empty folders, from `npm pack`'s tarball and from the git URL of HEAD, and uses it as a user would.
// Needs root on Debian: it changes user, and hides the machine's Postgres from some commands in a mount namespace.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { generate } from '../examples/olist/generate.ts';
import { packagePath } from '../src/platform/package.ts';
import { printed } from '../tests/support/programs.ts';

const KEY = 'a-key-for-the-install-check';
const WITHOUT_POSTGRES = [
  'unshare',
  '--mount',
  'sh',
  '-c',
  'mount -t tmpfs none /usr/lib/postgresql && exec "$@"',
  '-',
];
const AS_NOBODY = ['setpriv', '--reuid=nobody', '--regid=nogroup', '--clear-groups'];

const scratch = mkdtempSync(path.join(tmpdir(), 'cupel-install-'));
chmodSync(scratch, 0o755);
const olist = path.join(scratch, 'olist');
for (const part of ['cupel.yaml', 'models'])
  cpSync(packagePath(`examples/olist/${part}`), path.join(olist, part), { recursive: true });
generate(path.join(olist, 'data'), 0.02);
const orders = readFileSync(path.join(olist, 'data/olist_orders_dataset.csv'), 'utf8').trim().split('\n').length - 1;

async function run(cwd: string, [program, ...args]: string[], env = process.env): Promise<string> {
  return (await promisify(execFile)(program!, args, { cwd, env })).stdout;
}

async function install(name: string, ...args: string[]): Promise<string> {
  const app = path.join(scratch, name);
  mkdirSync(app);
  // Compiling this optional addon of ssh2 would take longer than the rest of the install.
  const manifest = { type: 'module', allowScripts: { 'cpu-features': false } };
  writeFileSync(path.join(app, 'package.json'), JSON.stringify(manifest));
  await run(app, ['npm', 'install', '--prefer-offline', ...args]);
  console.log(`${name}: installed ${Number.parseInt(await run(app, ['du', '-sm', 'node_modules']))} MB`);
  return app;
}

/** Builds the warehouse and serves it. `prefix` says as whom, and on what machine. */
async function use(app: string, title: string, prefix: string[], postgres: 'bundled' | 'installed'): Promise<void> {
  const home = mkdtempSync(path.join(scratch, 'home-'));
  if (prefix.includes('setpriv')) await run(app, ['chown', 'nobody', home]);
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    CUPEL_PORT: '0',
    CUPEL_LOG_LEVEL: 'warn',
    CUPEL_ADMIN_KEY: KEY,
    SNOWFLAKE_DISABLE_PLATFORM_DETECTION: 'true',
    npm_config_offline: 'true',
    npm_config_update_notifier: 'false',
  };
  const cupel = [...prefix, 'npx', 'cupel'];
  assert.match(await run(app, [...cupel, 'run', olist], env), /Run succeeded.* 28 tables published/);

  const server = spawn(cupel[0]!, [...cupel.slice(1), 'serve', olist], { cwd: app, env, detached: true });
  const closed = once(server, 'close');
  server.stderr.pipe(process.stderr);
  try {
    const banner = await printed(server, server.stdout, /Swagger UI/);
    const address = /serving at (\S+)/.exec(banner())![1]!;
    // Debian's build names itself in its version.
    const version = await run(app, [...cupel, 'sql', 'SELECT version()'], env);
    assert.equal(/PostgreSQL \S+ \(Debian/.test(version) ? 'installed' : 'bundled', postgres, version);
    for (const page of ['/', '/docs', '/graphiql']) await checkPage(address + page);
    await checkGraphql(address);
    await checkClient(app, address);
  } finally {
    // As Ctrl-C does, this reaches npx and all that it started.
    if (server.exitCode === null) process.kill(-server.pid!, 'SIGINT');
    await closed;
  }
  assert.ok(!existsSync(path.join(home, '.cupel/postgres/data/postmaster.pid')), 'Postgres was left running.');
  console.log(`${path.basename(app)}: ran and served ${title}, on the ${postgres} Postgres`);
}

async function checkPage(url: string): Promise<void> {
  const page = await fetch(url);
  const files = [...(await page.text()).matchAll(/(?:src|href)="([^"]+\.(js|css))"/g)];
  assert.ok(page.ok && files.length >= 2, `${url} has no script and style.`);
  for (const [, file, kind] of files) {
    const reply = await fetch(new URL(file!, page.url));
    assert.ok(reply.ok && (await reply.text()).length > 0, `${reply.url} answered ${reply.status}.`);
    assert.match(reply.headers.get('content-type')!, kind === 'js' ? /javascript/ : /css/);
  }
}

async function checkGraphql(address: string): Promise<void> {
  const query = new URLSearchParams({ query: '{ gold { fact_orders { total_count } } }' });
  const reply = await fetch(`${address}/graphql?${query}`, { headers: { 'x-api-key': KEY } });
  assert.deepEqual(await reply.json(), { data: { gold: { fact_orders: { total_count: orders } } } });
}

/** Compiles and runs a program against the package's exports. Types that fell back to `any` would fail it too. */
async function checkClient(app: string, address: string): Promise<void> {
  writeFileSync(
    path.join(app, 'consumer.ts'),
    `import { type components, cupelClient } from 'cupel/client';
     import schema from 'cupel/cupel.schema.json' with { type: 'json' };

     const client = cupelClient('${address}', '${KEY}');
     const { data } = await client.GET('/v1/runs/{id}', { params: { path: { id: 'latest' } } });
     const run: components['schemas']['Run'] = data!;
     // @ts-expect-error
     const wrong: number = run.status;
     // @ts-expect-error
     const unknown = () => client.GET('/v1/nothing');
     console.log(run.status, schema.title);`,
  );
  await run(app, [packagePath('node_modules/.bin/tsc'), '--strict', '--module', 'nodenext', 'consumer.ts']);
  assert.equal(await run(app, ['node', 'consumer.js']), 'succeeded cupel.yaml\n');
}

/** Without install scripts, the bundled Postgres lacks its links, which a user who may not write there cannot make. */
async function fromTarball(): Promise<void> {
  const packed = await run(packagePath('.'), ['npm', 'pack', '--silent', '--pack-destination', scratch]);
  const app = await install('tarball', '--ignore-scripts', path.join(scratch, packed.trim().split('\n').at(-1)!));
  await use(app, 'as an ordinary user', [...WITHOUT_POSTGRES, ...AS_NOBODY], 'bundled');
  chmodSync(app, 0o700);
  await use(app, 'as root, in a folder closed to others', WITHOUT_POSTGRES, 'bundled');
}

async function fromGit(): Promise<void> {
  const commit = (await run(packagePath('.'), ['git', 'rev-parse', 'HEAD'])).trim();
  await use(await install('git', `git+file://${path.resolve(packagePath('.'))}#${commit}`), 'as root', [], 'installed');
}

const results = await Promise.allSettled([fromTarball(), fromGit()]);
rmSync(scratch, { recursive: true });
for (const result of results) {
  if (result.status === 'fulfilled') continue;
  console.error(result.reason);
  process.exitCode = 1;
}
