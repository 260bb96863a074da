import { type Cupel, type Run, stepOf } from '../support/cupel.ts';
import { afterTest, uniqueName } from '../support/sandbox.ts';

/**
 * A project of its own in a shared service: one CSV file, its table, perhaps a model on that, and a destination that
 * delivers the last of them to `table`.
 */
export async function pipeline(cupel: Cupel, settings: object, table: string, { source, silver, model }: any) {
  const name = uniqueName('p');
  const node = `${model ? 'gold' : 'silver'}.${name}`;
  const define = (changes: { silver?: object; model?: any; settings?: object } = {}) => {
    const gold = changes.model ?? model;
    const project = {
      sources: { [name]: { kind: 'files', path: name, ...source } },
      tables: { [name]: { from: `${name}.rows`, ...silver, ...changes.silver } },
      models: gold ? { [name]: { ...gold, sql: gold.sql.replace('$input', `silver.${name}`) } } : {},
      destinations: { [name]: { ...settings, deliver: { [table]: node }, ...changes.settings } },
    };
    return cupel.apply(JSON.stringify(project), name);
  };
  const write = (content: string) => cupel.write({ [`${name}/rows.csv`]: content });
  write('id\n1\n');
  await define();
  afterTest(() => cupel.apply('{}', name));

  const request = { sources: [name], select: [node] };
  const step = (run: Run) => stepOf(run, `destination.${name}.${table}`);
  return {
    name,
    node,
    define,
    write,
    request,
    step,
    /** Runs to success, with new content if there is any, and returns the delivery's step. */
    async deliver(content?: string, more = {}) {
      if (content) write(content);
      return step(await cupel.succeeds({ ...request, ...more }));
    },
    async fail(content?: string) {
      if (content) write(content);
      return (await cupel.fails(request)).error;
    },
  };
}
