import { randomBytes } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { LRUCache } from 'lru-cache';
import type { Database } from '../platform/database.ts';
import { CupelError } from '../platform/errors.ts';
import { sha256 } from '../platform/hash.ts';
import type { Service } from '../runs/service.ts';

const ADMIN = 'admin';
/** A stored key that was found is not looked up again for this long, so a deleted one may work that much longer. */
const TRUSTED_MS = 1000;
const recentKeys = new WeakMap<Database, LRUCache<string, true>>();

export function newKey(): string {
  return `cupel_${randomBytes(24).toString('base64url')}`;
}

/** Makes the admin key if there is none. Only its hash is stored, so this is the one chance to show it. */
export async function ensureAdminKey({ config, database }: Service): Promise<string | undefined> {
  if (config.adminKey) return undefined;
  const key = newKey();
  const { count } = await database.catalog.key.createMany({
    data: { name: ADMIN, sha256: sha256(key) },
    skipDuplicates: true,
  });
  return count > 0 ? key : undefined;
}

/** Returns the name of the caller's key. Hashes are compared, so timing says nothing about the key. */
export async function authenticate({ config, database }: Service, headers: IncomingHttpHeaders): Promise<string> {
  const key = presentedKey(headers);
  if (!key)
    throw new CupelError(
      'unauthorized',
      'A key is required, as "Authorization: Bearer", as X-API-Key or as a Basic password.',
    );
  const hash = sha256(key);
  const isValid = config.adminKey ? hash === sha256(config.adminKey) : await isStored(database, hash);
  if (!isValid)
    throw new CupelError(
      'unauthorized',
      'This key is not valid. If the admin key is lost, set CUPEL_ADMIN_KEY and restart.',
    );
  return ADMIN;
}

async function isStored(database: Database, hash: string): Promise<boolean> {
  if (!recentKeys.has(database)) recentKeys.set(database, new LRUCache({ max: 1000, ttl: TRUSTED_MS }));
  const recent = recentKeys.get(database)!;
  if (!recent.has(hash) && (await database.catalog.key.findUnique({ where: { sha256: hash } }))) recent.set(hash, true);
  return recent.has(hash);
}

function presentedKey({ authorization = '', 'x-api-key': header }: IncomingHttpHeaders): string | undefined {
  if (typeof header === 'string') return header;
  const [, scheme = '', value = ''] = /^(\S+) +(.+)$/.exec(authorization) ?? [];
  if (scheme.toLowerCase() === 'bearer') return value;
  if (scheme.toLowerCase() !== 'basic') return undefined;
  const pair = Buffer.from(value, 'base64').toString();
  return pair.slice(pair.indexOf(':') + 1);
}
