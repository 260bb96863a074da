// The events that have been acknowledged, and that no run has gathered yet.
import { readBindings } from '../../catalog/names.ts';
import { columnNamespace } from '../../catalog/streams.ts';
import { eventReader } from '../../formats/json/events.ts';
import type { Reader } from '../../formats/rows/encoder.ts';
import { type Queryable, select, write } from '../../postgres/connection.ts';
import type { Database } from '../../postgres/database.ts';
import { sql } from '../../sql/sql.ts';

const PAGE = { requests: 5000, bytes: 1 << 20 };

/** The events of one stream that were waiting at one instant. */
export interface Backlog {
  source: string;
  stream: string;
  amount: number;
  bytes: number;
  /** The id of the latest request. One that was acknowledged before that was sent has a lower id, and is committed. */
  last: string;
  until: Date;
}

export function readBacklogs(on: Queryable, source: string): Promise<Backlog[]> {
  return select<Backlog>(
    on,
    sql`SELECT source, stream, sum(amount)::float8 AS amount, sum(octet_length(records))::float8 AS bytes,
          max(id) AS last, max(received_at) AS until
        FROM cupel.events WHERE source = ${source} GROUP BY 1, 2 ORDER BY 2`,
  );
}

/**
 * Reads a backlog in order, and adds to `taken` the ids of each page's requests, joined by commas to save memory. Ids
 * do not commit in order, so a request with a lower id may still appear afterwards.
 */
export async function backlogReader(database: Database, backlog: Backlog, taken: string[] = []): Promise<Reader> {
  const { source, stream, last } = backlog;
  async function* pages(): AsyncGenerator<string[]> {
    for (let after = '0'; after !== last;) {
      const requests: { id: string; records: string }[] = await select(
        database.pool,
        sql`SELECT id, records FROM (
              SELECT id, records, sum(octet_length(records)) OVER (ORDER BY id) - octet_length(records) AS bytes_before
              FROM cupel.events WHERE (source, stream) = (${source}, ${stream}) AND id > ${after} AND id <= ${last}
              ORDER BY id LIMIT ${PAGE.requests}) next
            WHERE bytes_before < ${PAGE.bytes} ORDER BY id`,
      );
      if (requests.length === 0) return;
      after = requests.at(-1)!.id;
      taken.push(requests.map(({ id }) => id).join());
      yield requests.flatMap(({ records }) => records.split('\n'));
    }
  }
  const fields = await readBindings(database.catalog, columnNamespace({ source, name: stream }));
  return eventReader(pages(), new Set(fields.map(({ external }) => external)));
}

export async function deleteRequests(on: Queryable, { source, stream }: Backlog, ids: string[]): Promise<void> {
  await write(on, sql`DELETE FROM cupel.events WHERE (source, stream) = (${source}, ${stream}) AND id = ANY(${ids})`);
}

/** Deletes a source's waiting events, and their keys. */
export async function forgetEvents(on: Queryable, source: string): Promise<void> {
  await write(
    on,
    sql`WITH keys AS (DELETE FROM cupel.event_keys WHERE source = ${source}) DELETE FROM cupel.events WHERE source = ${source}`,
  );
}
