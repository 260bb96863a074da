import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import { expect } from 'vitest';
import { REFERENCE } from '../support/reference.ts';

export async function lineageOf({ client }, node, query = {}) {
  const { data, error } = await client.GET('/v1/lineage', { params: { query: { node, ...query } } });
  expect(error).toBeUndefined();
  return data;
}

/** Each edge as `from -roles-> to`. */
export function arrows({ edges }) {
  return edges.map(({ from, to, roles }) => `${from} -${roles.join(',')}-> ${to}`);
}

/** A run's OpenLineage events, read page by page. */
export async function eventsOf({ client }, id, limit = 1000) {
  const events = [];
  for (let cursor; cursor !== null;) {
    const { data } = await client.GET('/v1/runs/{id}/openlineage', {
      params: { path: { id }, query: { limit, cursor } },
    });
    events.push(...data.items);
    cursor = data.next_cursor;
  }
  return events;
}

export function endOf(events, job) {
  return events.find((event) => event.job.name === job && event.eventType !== 'START');
}

/** What OpenLineage's own schemas object to. The event's schema does not look into facets, so each is checked by its own. */
export function specFaults(events) {
  const folder = path.join(REFERENCE, 'openlineage');
  const ajv = formats.default(new Ajv2020({ strict: false }));
  for (const file of ['OpenLineage.json', ...readdirSync(path.join(folder, 'facets')).map((name) => `facets/${name}`)])
    ajv.addSchema(JSON.parse(readFileSync(path.join(folder, file), 'utf8')));

  const faults = [];
  const check = (url, value) => {
    if (!ajv.validate(url, value)) faults.push(`${url}: ${ajv.errorsText()}`);
  };
  const visit = (value, key) => {
    if (!value || typeof value !== 'object') return;
    if (value._schemaURL) {
      check(value._schemaURL, value);
      const keys = Object.keys(ajv.getSchema(value._schemaURL.split('#')[0]).schema.properties ?? {});
      if (!keys.includes(key) && !key.startsWith('cupel_')) faults.push(`${value._schemaURL} is under ${key}`);
    }
    for (const [name, child] of Object.entries(value)) visit(child, name);
  };
  for (const event of events) {
    check(event.schemaURL, event);
    check(event.schemaURL.split('#')[0], event);
    visit(event, '');
  }
  return faults;
}
