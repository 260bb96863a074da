import { LRUCache } from 'lru-cache';
import { CupelError } from '../../platform/errors.ts';
import type { Caller } from './scopes.ts';

const WINDOW_MS = 60_000;
const MOST_WRONG_KEYS = 10;
const MOST_TRACKED = 10_000;

export class RateLimited extends CupelError {
  readonly seconds: number;

  constructor(reason: string, remainingMs: number) {
    const seconds = Math.max(1, Math.ceil(remainingMs / 1000));
    super('rate_limited', `${reason} Try again in ${seconds} s.`);
    this.seconds = seconds;
  }
}

/** Counts each key's requests, a minute at a time. */
export class RequestLimit {
  readonly #windows = new LRUCache<string, { requests: number }>({ max: MOST_TRACKED, ttl: WINDOW_MS });

  count({ name, sha256, rate_limit }: Caller, byDefault: number): void {
    let window = this.#windows.get(sha256);
    if (!window) this.#windows.set(sha256, (window = { requests: 0 }));
    const most = rate_limit ?? byDefault;
    if (++window.requests <= most) return;
    throw new RateLimited(
      `The key "${name}" may make ${most} requests a minute, as its rate_limit or CUPEL_RATE_LIMIT says.`,
      this.#windows.getRemainingTTL(sha256),
    );
  }
}

/**
 * Slows down the guessing of keys. Many callers may share one address, behind a proxy, so a client that repeats one
 * stale key counts once, and a key that has already worked from there goes on working.
 */
export class GuessLimit {
  readonly #wrong = new LRUCache<string, Set<string>>({ max: MOST_TRACKED, ttl: WINDOW_MS });
  readonly #proven = new LRUCache<string, true>({ max: MOST_TRACKED });

  /** Call it before judging the key, so that the refusal is the same for a right guess and a wrong one. */
  allow(address: string, hash: string): void {
    const wrong = this.#wrong.get(address);
    if (!wrong || wrong.size < MOST_WRONG_KEYS || this.#proven.has(`${address} ${hash}`)) return;
    throw new RateLimited(
      `${MOST_WRONG_KEYS} wrong keys have come from this address.`,
      this.#wrong.getRemainingTTL(address),
    );
  }

  note(address: string, hash: string, isValid: boolean): void {
    if (isValid) return void this.#proven.set(`${address} ${hash}`, true);
    this.#proven.delete(`${address} ${hash}`);
    if (!this.#wrong.get(address)?.add(hash)) this.#wrong.set(address, new Set([hash]));
  }
}
