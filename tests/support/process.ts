import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';

export const ROOT = path.join(import.meta.dirname, '../..');
export const CLI = path.join(ROOT, 'dist/cli/main.js');
export const KEY = 'a-key-for-tests';

/** Starts a Node program with none of the developer's own Cupel settings. */
export function startNode(args: string[], env: Record<string, string> = {}, options = {}) {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(DATABASE_URL|CUPEL_(?!POSTGRES_BIN))/.test(name),
  );
  const child = spawn(process.execPath, args, {
    env: { ...Object.fromEntries(inherited), CUPEL_ENCRYPTION_KEY: KEY, ...env },
    ...options,
  });
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (chunk) => (output.stdout += chunk));
  child.stderr.on('data', (chunk) => (output.stderr += chunk));
  const ended = once(child, 'close').then(([code]) => ({ code: code as number | null, ...output }));

  /** Resolves with the first match on standard output. */
  const printed = (pattern: RegExp) =>
    new Promise<RegExpExecArray>((resolve, reject) => {
      const look = () => {
        const match = pattern.exec(output.stdout);
        if (match) resolve(match);
      };
      child.stdout.on('data', look);
      look();
      void ended.then(() =>
        reject(new Error(`It ended without printing ${pattern}:\n${output.stdout}${output.stderr}`)),
      );
    });

  const stop = (signal: NodeJS.Signals = 'SIGTERM') => {
    child.kill(signal);
    return ended;
  };
  return { child, output, ended, printed, stop };
}

export function cupel(args: string[], env: Record<string, string> = {}, options = {}) {
  return startNode([CLI, ...args], env, options).ended;
}

export async function serve(args: string[], env: Record<string, string>) {
  const server = startNode([CLI, 'serve', ...args], { CUPEL_PORT: '0', CUPEL_ADMIN_KEY: KEY, ...env });
  const [, address = ''] = await server.printed(/serving at (\S+)|working on runs/);
  return { ...server, address };
}
