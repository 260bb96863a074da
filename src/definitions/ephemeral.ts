// An ephemeral model is no node. Its SQL is put, as a subquery, into each query that reads it.
import { remembered } from '../platform/collections.ts';
import type { Fault } from '../platform/errors.ts';
import { analyzeExpression, analyzeQuery, type UserSql } from '../sql/analyze.ts';
import { applyEdits } from '../sql/edits.ts';
import { SqlFault } from '../sql/position.ts';
import { replaceTables } from '../sql/replace-tables.ts';
import { columnSettings } from './checks.ts';
import type { Definitions } from './definitions.ts';
import type { SqlReader } from './engine.ts';
import type { ModelSpec } from './model.ts';

/** Each model that reads another twice doubles the text. */
const MOST_CHARACTERS = 1_000_000;
const SETTINGS = ['sql', 'materialize', 'description', 'owner', 'tags', 'columns', 'tests'];
const START = { line: 1, column: 1 };

export function isEphemeral({ materialize }: ModelSpec): boolean {
  return materialize === 'ephemeral';
}

/** The definitions with a view in place of each ephemeral model, so that it can be tried and given rows by itself. */
export function withEphemeralAsViews(definitions: Definitions): Definitions {
  const models = [...definitions.model].map(([name, model]) => {
    const spec: ModelSpec = isEphemeral(model.spec) ? { ...model.spec, materialize: 'view' } : model.spec;
    return [name, { ...model, spec }] as const;
  });
  return { ...definitions, model: new Map(models) };
}

/** Reads SQL for Postgres, and puts in the ephemeral ones among `models`. What is wrong with those goes to `faults`. */
export function inliningReader(models: Iterable<{ name: string; spec: ModelSpec }>, faults: Fault[]): SqlReader {
  const specs = new Map([...models].flatMap(({ name, spec }) => (isEphemeral(spec) ? [[`gold.${name}`, spec]] : [])));
  const subqueries = new Map<string, string | undefined>();
  const trail: string[] = [];

  const subqueryOf = (id: string): string | undefined => {
    if (trail.includes(id))
      throw new SqlFault(`These depend on each other in a cycle: ${[...trail, id].join(' → ')}.`, START);
    return remembered(subqueries, id, () => {
      trail.push(id);
      try {
        return `(${inline(specs.get(id)!.sql).text}\n)`;
      } catch (error) {
        if (!(error instanceof SqlFault)) throw error;
        faults.push({ path: `${pathOf(id)}.sql`, message: error.message, ...error.position });
        return undefined;
      } finally {
        trail.pop();
      }
    });
  };
  const inline = (text: string): UserSql => {
    const written = analyzeQuery(text);
    if (!written.relations.some(({ parts }) => specs.has(parts.join('.')))) return written;
    const edits = replaceTables(written.text, written.statement, (parts) =>
      specs.has(parts.join('.')) ? subqueryOf(parts.join('.')) : undefined,
    );
    const whole = applyEdits(written.text, edits);
    if (whole.length > MOST_CHARACTERS)
      throw new SqlFault('With its ephemeral models, it is over a million characters long. Make one a table.', START);
    return { ...analyzeQuery(whole), written: { text: written.text, edits } };
  };

  for (const [id, spec] of specs) {
    subqueryOf(id);
    const checked = columnSettings(spec).filter(([, settings]) => Object.keys(settings).length > 0);
    const unusable = [
      ...Object.keys(spec).filter((key) => !SETTINGS.includes(key)),
      ...checked.map(([column]) => `columns.${column}`),
    ];
    const message = 'An ephemeral model has no rows of its own. Use materialize: table, or remove this.';
    faults.push(...unusable.map((place) => ({ path: `${pathOf(id)}.${place}`, message })));
  }
  return { analyzeQuery: inline, analyzeExpression };
}

function pathOf(id: string): string {
  return id.replace('gold', 'models');
}
