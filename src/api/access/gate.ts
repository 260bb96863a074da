import type { IncomingHttpHeaders } from 'node:http';
import type { FastifyRequest } from 'fastify';
import { LRUCache } from 'lru-cache';
import { CupelError } from '../../platform/errors.ts';
import { sha256 } from '../../platform/hash.ts';
import type { Service } from '../../runs/service.ts';
import { ADMIN, KEYS_TOPIC, STORED_KEY } from './keys.ts';
import { GuessLimit, RequestLimit } from './limits.ts';
import { needOf } from './policy.ts';
import { type Caller, demand } from './scopes.ts';

/** Every process is told of a revocation. Should one not hear it, it trusts what it read for only this long. */
const TRUSTED_MS = 1000;
/** And it asks this often about the key of an open stream. */
const RECHECK_MS = 10_000;

const gates = new WeakMap<Service, Gate>();

/** Made on first use, so that the routes can be described without a database. */
export function gateOf(service: Service): Gate {
  if (!gates.has(service)) gates.set(service, new Gate(service));
  return gates.get(service)!;
}

export function operationOf({ routeOptions }: FastifyRequest): string {
  return routeOptions.schema?.operationId ?? routeOptions.url ?? '';
}

/** Finds out who is calling, and whether they may. */
class Gate {
  readonly #service: Service;
  readonly #admin: Caller | undefined;
  readonly #requests = new RequestLimit();
  readonly #guesses = new GuessLimit();
  readonly #recent = new LRUCache<string, Promise<Caller | undefined>>({ max: 1000, ttl: TRUSTED_MS });

  constructor(service: Service) {
    const { adminKey } = service.config;
    this.#service = service;
    this.#admin = adminKey ? { name: ADMIN, sha256: sha256(adminKey), scopes: ['admin'], rate_limit: null } : undefined;
    service.notifications.subscribe(KEYS_TOPIC, () => this.forget());
  }

  /** Sets the request's `caller` and `actor`, or throws. Hashes are compared, so timing says nothing about a key. */
  async admit(request: FastifyRequest, headers = request.headers): Promise<void> {
    const key = presentedKey(headers);
    if (!key)
      throw new CupelError(
        'unauthorized',
        'A key is required, as "Authorization: Bearer", as X-API-Key or as a Basic password.',
      );
    const hash = sha256(key);
    const { ip } = request;
    this.#guesses.allow(ip, hash);
    // Only a chosen admin key can be guessed. Nothing is awaited for such a guess, so a burst cannot outrun the count.
    const caller =
      hash === this.#admin?.sha256 ? this.#admin : STORED_KEY.test(key) ? await this.#find(hash) : undefined;
    this.#guesses.note(ip, hash, caller !== undefined);
    if (!caller)
      throw new CupelError(
        'unauthorized',
        'This key is not valid. If the admin key is lost, set CUPEL_ADMIN_KEY and restart.',
      );
    this.count(caller);
    if (!request.is404) demand(caller, needOf(operationOf(request), (request.params as { name?: string }).name));
    request.caller = caller;
    request.actor = caller.name;
  }

  count(caller: Caller): void {
    this.#requests.count(caller, this.#service.config.rateLimit);
  }

  forget(): void {
    this.#recent.clear();
  }

  /** For what outlasts a request's first moment: calls `end` if the key is revoked. Returns how to stop watching. */
  watch(caller: Caller, end: () => void): () => void {
    if (caller === this.#admin) return () => undefined;
    // If Postgres cannot say, the stream has nothing to send either.
    const check = (): void =>
      void this.#find(caller.sha256).then(
        (found) => found ?? end(),
        () => undefined,
      );
    const timer = setInterval(check, RECHECK_MS).unref();
    const unsubscribe = this.#service.notifications.subscribe(KEYS_TOPIC, check);
    return () => {
      clearInterval(timer);
      unsubscribe();
    };
  }

  #find(hash: string): Promise<Caller | undefined> {
    let found = this.#recent.get(hash);
    if (!found) this.#recent.set(hash, (found = this.#read(hash)));
    return found;
  }

  async #read(hash: string): Promise<Caller | undefined> {
    const stored = await this.#service.database.catalog.key.findUnique({ where: { sha256: hash } });
    // CUPEL_ADMIN_KEY replaces the one that was made.
    return stored && !(this.#admin && stored.name === ADMIN) ? stored : undefined;
  }
}

function presentedKey({ authorization = '', 'x-api-key': header }: IncomingHttpHeaders): string | undefined {
  if (typeof header === 'string') return header;
  const [, scheme = '', value = ''] = /^(\S+) +(.+)$/.exec(authorization) ?? [];
  if (scheme.toLowerCase() === 'bearer') return value;
  if (scheme.toLowerCase() !== 'basic') return undefined;
  const pair = Buffer.from(value, 'base64').toString();
  return pair.slice(pair.indexOf(':') + 1);
}
