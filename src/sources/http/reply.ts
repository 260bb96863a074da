import { compile, type JSONPathQuery, type JSONValue } from 'json-p3';
import { CupelError } from '../../platform/errors.ts';
import { someOf } from '../../platform/wording.ts';
import { isRecord } from '../records/flatten.ts';
import { type Reply, shown } from './client.ts';
import type { HttpSource } from './schema.ts';

/** What a JSONPath finds in a reply, with exact numbers. */
export function find({ plain, exact }: Reply, path: string): unknown[] {
  return compile(path)
    .query(plain as JSONValue)
    .nodes.map(({ location }) => location.reduce((value, key) => (value as Record<string, unknown>)[key], exact));
}

/** A reply that lacks the place where its records should be is an error in disguise, not an empty page. */
export function recordsOf(reply: Reply, { records: path = '$', layout }: HttpSource): unknown[] {
  if (reply.exact === undefined) return [];
  const found = find(reply, path);
  const query: JSONPathQuery = compile(path);
  const stem = query.singularQuery() ? path : /^\$(\.[\p{L}\w]+)*/u.exec(path)![0];
  if (found.length === 0 && find(reply, stem).length === 0) {
    const keys = isRecord(reply.exact) ? ` It has ${someOf(Object.keys(reply.exact)) || 'no keys'}.` : '';
    throw new CupelError(
      'source_refused',
      `The reply of ${shown(reply.url)} has nothing at ${stem}.${keys} Check \`records\`.`,
    );
  }
  return found.flatMap((value) => (value === null ? [] : layout === 'columns' ? transpose(value, reply) : value));
}

/** Parallel arrays as rows. Any other field is repeated in each. */
function transpose(value: unknown, { url }: Reply): unknown[] {
  const fields = isRecord(value) ? Object.entries(value) : [];
  const arrays = fields.filter((field): field is [string, unknown[]] => Array.isArray(field[1]));
  const [first] = arrays;
  if (!first) {
    throw new CupelError(
      'source_refused',
      `With layout columns, \`records\` must find an object of arrays, but in the reply of ${shown(url)} it does not.`,
    );
  }
  const odd = arrays.find(([, cells]) => cells.length !== first[1].length);
  if (odd) {
    throw new CupelError(
      'source_refused',
      `In the reply of ${shown(url)}, ${first[0]} has ${first[1].length} values but ${odd[0]} has ${odd[1].length}, so they cannot be paired into rows.`,
    );
  }
  return first[1].map((_cell, row) =>
    Object.fromEntries(fields.map(([name, cells]) => [name, Array.isArray(cells) ? cells[row] : cells])),
  );
}
