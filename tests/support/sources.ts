import type { Cupel } from './cupel.ts';
import { cupel as runCommand } from './process.ts';
import { sandbox, uniqueName } from './sandbox.ts';

export function week(start: string) {
  return { start: new Date(start).toISOString(), end: new Date(Date.parse(start) + 7 * 86_400_000).toISOString() };
}

/** Defines a source in a project of its own, so that tests can share a service. `stream` is the one that `rows` reads. */
export async function defineSource(cupel: Cupel, spec: string, stream?: string) {
  const name = uniqueName('source');
  const table = `silver.${stream ? `${name}_${stream}` : name}`;
  const redefine = (yaml: string) => cupel.apply(`sources: { ${name}: ${yaml.replace(/\n/g, '\n  ')} }`, name);
  await redefine(spec);
  const ending =
    (status: 'succeeds' | 'fails' | 'blocks') =>
    (body: Parameters<Cupel['run']>[0] = {}) =>
      cupel[status]({ sources: [name], ...body });
  return {
    name,
    table,
    redefine,
    succeeds: ending('succeeds'),
    fails: ending('fails'),
    blocks: ending('blocks'),
    rows: (columns = '*', order = '1') => cupel.rows(`SELECT ${columns} FROM ${table} ORDER BY ${order}`),
    loads: () => cupel.rows('SELECT file, status::text FROM audit.loads WHERE source = $1 ORDER BY file, id', [name]),
    inspect: (how: 'test' | 'discover'): Promise<any> =>
      cupel.client.POST(`/v1/sources/{name}/${how}`, { params: { path: { name } } }),
  };
}

/** Gives a function that runs a command on a project with only this source, and gives its exit code and output. */
export async function commandsOn(spec: object) {
  const box = await sandbox();
  box.write({ 'cupel.yaml': JSON.stringify({ sources: { s: spec } }) });
  return async (name: string) => {
    const { code, stdout, stderr } = await runCommand([name, box.folder], { DATABASE_URL: box.url });
    return [code, stdout + stderr];
  };
}
