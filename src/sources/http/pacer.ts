import { millisecondsOf } from '../../definitions/duration.ts';
import { pause } from '../../platform/retry.ts';

/** Spaces requests evenly, and holds all of them back when the server has asked one to wait. */
export class Pacer {
  #next = 0;

  async turn(rateLimit: string | undefined, signal: AbortSignal): Promise<void> {
    while (this.#next > performance.now()) await pause(this.#next - performance.now(), signal);
    if (!rateLimit) return;
    const [requests, unit] = rateLimit.split('/');
    this.hold(millisecondsOf(`1${unit}`) / Number(requests));
  }

  hold(ms: number): void {
    this.#next = Math.max(this.#next, performance.now() + ms);
  }
}

// Kept from run to run, or each interval of a backfill would start with a clean slate.
const pacers = new Map<string, Pacer>();

export function pacerOf(source: string, origin: string): Pacer {
  const key = `${source} ${origin}`;
  if (!pacers.has(key)) pacers.set(key, new Pacer());
  return pacers.get(key)!;
}
