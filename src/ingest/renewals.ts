import { readDefinitions, withSecrets } from '../catalog/definitions.ts';
import type { SourceSpec } from '../definitions/common.ts';
import { CupelError } from '../platform/errors.ts';
import { sha256 } from '../platform/hash.ts';
import { backoffMs, pause } from '../platform/retry.ts';
import { DURABLE_COMMIT, write } from '../postgres/connection.ts';
import type { Catalog, Database } from '../postgres/database.ts';
import { kindOf } from '../sources/registry.ts';
import type { Source } from '../sources/source.ts';
import { sql } from '../sql/sql.ts';

const STORE_TRIES = 6;
const RENEWED = /^renewed_[\da-f]{32}$/;
/** A source that is removed may be defined again, and its own credential is spent. */
const KEPT_UNUSED_MS = 7 * 86_400_000;

/**
 * Keeps what has replaced a credential as a secret, named after the credential's hash. So every source and preview that
 * is given that credential shares its successor, and one that is given another starts afresh.
 */
export function renewals(database: Database): Source['renew'] {
  const { vault } = database;
  return async (credential, work) => {
    const name = nameFor(credential);
    let unsaved: string | undefined;
    try {
      return await database.lockedTransaction(name, async (catalog) => {
        const latest = await vault.find(catalog, name);
        // Shows that secrets can be stored, before the credential is spent.
        if (latest === undefined) await vault.store(catalog, name, '');
        const renewed = await work(latest || undefined);
        if (renewed !== latest) await storeDurably(database, catalog, name, (unsaved = renewed));
        return renewed;
      });
    } catch (error) {
      if (unsaved === undefined) throw error;
      await storeStubbornly(database, name, unsaved);
      return unsaved;
    }
  };
}

/** Starts the time for which a successor outlives its source. Call it while the source's secrets are still stored. */
export async function keepRenewalOf(database: Database, spec: SourceSpec): Promise<void> {
  const where = { name: { in: await namesFor(database, [spec]) } };
  if (where.name.in.length > 0) await database.catalog.secret.updateMany({ where, data: { updated_at: new Date() } });
}

/** Deletes the successors of credentials that no source has any more. */
export async function expireRenewals(database: Database, now: Date): Promise<void> {
  const { catalog } = database;
  const updated_at = { lt: new Date(now.getTime() - KEPT_UNUSED_MS) };
  const old = await catalog.secret.findMany({ where: { updated_at }, select: { name: true } });
  const names = old.map(({ name }) => name).filter((name) => RENEWED.test(name));
  if (names.length === 0) return;
  const specs = [...(await readDefinitions(catalog)).source.values()].map(({ spec }) => spec);
  // If this process lacks a source's secret, any of them may be that source's.
  const used = await namesFor(database, specs).catch((error: unknown) =>
    error instanceof CupelError ? names : Promise.reject(error),
  );
  await catalog.secret.deleteMany({ where: { name: { in: names, notIn: used }, updated_at } });
}

function nameFor(credential: string): string {
  return `renewed_${sha256(credential).slice(0, 32)}`;
}

async function namesFor(database: Database, specs: SourceSpec[]): Promise<string[]> {
  const given = specs.flatMap((spec) => kindOf(spec).renewable?.(spec) ?? []);
  return (await withSecrets(database, given)).map(nameFor);
}

async function storeDurably({ vault }: Database, catalog: Catalog, name: string, value: string): Promise<void> {
  await vault.store(catalog, name, value);
  await write(catalog, sql`SELECT ${DURABLE_COMMIT}`);
}

/** For a value that exists nowhere else, after its transaction has been lost. */
async function storeStubbornly(database: Database, name: string, value: string): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      return await database.catalog.$transaction((catalog) => storeDurably(database, catalog, name, value));
    } catch (error) {
      if (tries === STORE_TRIES) throw error;
      await pause(backoffMs(tries, { retries: STORE_TRIES }));
    }
  }
}
