// Limits the events that wait for a run. Adding them up takes a scan, so it is done only now and then.
import { LRUCache } from 'lru-cache';
import { LIMITS, megabytes } from '../../formats/limits.ts';
import { CupelError } from '../../platform/errors.ts';
import { type Queryable, selectOne } from '../../postgres/connection.ts';
import { sql } from '../../sql/sql.ts';

/** What a request takes in Postgres besides its events. */
const ROW_BYTES = 100;
/** After storing this share of the limit, a process measures again, to learn what others have stored. */
const UNMEASURED_SHARE = 1 / 16;
const FULL_FOR_MS = 2000;

interface Gauge {
  measured: Promise<number>;
  /** Undefined until `measured` has resolved. */
  measuredAt?: number;
  addedSince: number;
}

export class WaitingRoom {
  readonly #on: Queryable;
  readonly #gauges = new LRUCache<string, Gauge>({ max: 1000 });

  constructor(on: Queryable) {
    this.#on = on;
  }

  /** Counts a request in, or throws if its source's events are at the limit. */
  async admit(source: string, bytes: number): Promise<void> {
    const limit = LIMITS.waitingEventBytes;
    const gauge = this.#gauges.get(source) ?? this.#measure(source);
    const isFull = (await gauge.measured) >= limit;
    if (isFull ? Date.now() - gauge.measuredAt! > FULL_FOR_MS : gauge.addedSince > limit * UNMEASURED_SHARE) {
      if (this.#gauges.get(source) === gauge) this.#gauges.delete(source);
      return this.admit(source, bytes);
    }
    if (isFull) {
      throw new CupelError(
        'backlog_full',
        `${megabytes(limit)} of events wait for a run of ${source}, which is the limit. Nothing was stored. Run the source, and send them again.`,
      );
    }
    gauge.addedSince += bytes + ROW_BYTES;
  }

  #measure(source: string): Gauge {
    const measure = async (): Promise<number> => {
      const { bytes } = await selectOne<{ bytes: number }>(
        this.#on,
        sql`SELECT coalesce(sum(octet_length(records) + ${ROW_BYTES}::integer), 0)::float8 AS bytes FROM cupel.events WHERE source = ${source}`,
      );
      gauge.measuredAt = Date.now();
      return bytes;
    };
    const gauge: Gauge = { measured: measure(), addedSince: 0 };
    gauge.measured.catch(() => this.#gauges.delete(source));
    this.#gauges.set(source, gauge);
    return gauge;
  }
}
