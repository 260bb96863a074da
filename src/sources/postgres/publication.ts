// Which tables the source's log reports on, and which it could.
import { someOf } from '../../platform/wording.ts';
import { sql } from '../../sql/sql.ts';
import type { Client } from './client.ts';
import type { PostgresTable } from './tables.ts';

export interface Publication {
  name: string;
  /** Changes whenever it is made anew, renamed or given other options. */
  identity: string;
  reportsAll: boolean;
  /** Its tables and schemas. One that is taken out and put back has another `id`. */
  entries: { id: number; target: number }[];
  /** The tables of which it reports every row, as schema.table. */
  tables: string[];
}

/** What the server and the user allow. */
export interface Rights {
  isLogical: boolean;
  isStandby: boolean;
  mayReplicate: boolean;
  mayPublish: boolean;
  hasFreeSlot: boolean;
  /** From Postgres 18 on, a published table refuses updates if its replica identity has a generated column. */
  refusesGenerated: boolean;
  /** When the server last started. */
  started: string;
}

export function readRights(client: Client): Promise<Rights> {
  return client.selectOne<Rights>(
    sql`SELECT current_setting('wal_level') = 'logical' AS "isLogical", pg_is_in_recovery() AS "isStandby",
      EXISTS (SELECT FROM pg_roles WHERE (rolname = current_user AND (rolreplication OR rolsuper))
        OR (rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE'))) AS "mayReplicate",
      has_database_privilege(current_database(), 'CREATE') AS "mayPublish",
      (SELECT count(*) FROM pg_replication_slots) < current_setting('max_replication_slots')::int AS "hasFreeSlot",
      current_setting('server_version_num')::int >= 180000 AS "refusesGenerated", pg_postmaster_start_time()::text AS started`,
  );
}

export async function findPublication(client: Client, name: string | undefined): Promise<Publication | undefined> {
  if (!name) return undefined;
  const [publication] = await client.select<Publication>(
    sql`SELECT pubname AS name, oid || ' ' || xmin AS identity, pubinsert AND pubupdate AND pubdelete AS "reportsAll",
        (SELECT coalesce(json_agg(json_build_object('id', objid::int8, 'target', target.refobjid::int8)), '[]')
         FROM pg_depend own JOIN pg_depend target USING (classid, objid)
         WHERE own.refclassid = p.tableoid AND own.refobjid = p.oid AND target.refclassid <> p.tableoid) AS entries,
        ARRAY(SELECT schemaname || '.' || tablename FROM pg_publication_tables t
          WHERE t.pubname = p.pubname AND to_jsonb(t) ->> 'rowfilter' IS NULL) AS tables
      FROM pg_publication p WHERE pubname = ${name}`,
  );
  return publication;
}

/** The entries by which the publication reports on a table. */
export function entriesFor({ entries }: Publication, { parts, schemaOid }: PostgresTable): number[] {
  const targets = new Set([schemaOid, ...parts.map(({ oid }) => oid)]);
  return entries.flatMap(({ id, target }) => (targets.has(target) ? [id] : []));
}

export function hasEntry(publication: Publication | undefined, { oid }: PostgresTable): boolean {
  return publication?.entries.some(({ target }) => target === oid) ?? false;
}

/** Why the server cannot give Cupel a log. */
export function serverObstacle(rights: Rights, hasSlot: boolean): string | undefined {
  if (rights.isStandby) return 'The server is a standby. Connect to its primary.';
  if (!rights.isLogical) return "Set the server's wal_level to logical.";
  if (!rights.mayReplicate) return 'Give the user the right REPLICATION.';
  return hasSlot || rights.hasFreeSlot ? undefined : "Raise the server's max_replication_slots, as none is free.";
}

/** Why the log cannot name a table's changed rows. In a publication, such a table would refuse the application's updates. */
export function tableObstacle({ key, columns, parts }: PostgresTable): string | undefined {
  if (parts.some(({ isLogged }) => !isLogged)) return 'The log leaves out views, and foreign and unlogged tables.';
  if (key.length === 0) return 'Add a primary key.';
  if (columns.some(({ name, isGenerated }) => isGenerated && key.includes(name)))
    return 'The log leaves out a key that is generated.';
  const hidden = columns.flatMap(({ name, hiddenSchemas }) => (key.includes(name) ? hiddenSchemas : []));
  if (hidden.length > 0) return `Grant the user USAGE on the schema ${hidden[0]}, which has the type of its key.`;
  const lacking = parts.filter(
    ({ isLeaf, identity }) => isLeaf && identity !== 'all' && !key.every((name) => identity.includes(name)),
  );
  if (lacking.length === 0) return undefined;
  return `Give ${someOf(
    lacking.map(({ name }) => name),
    3,
  )} a replica identity that has the key, as with ALTER TABLE … REPLICA IDENTITY FULL.`;
}

/** Why Cupel must not publish a table itself: the application's updates would fail, now or in the next partition. */
export function publishingHarm(table: PostgresTable, { refusesGenerated }: Rights): string | undefined {
  const { columns, parts, hasPrimaryIdentity } = table;
  if (!parts[0]!.isLeaf && !hasPrimaryIdentity)
    return 'Add a primary key that is not deferrable, or a new partition would lack a replica identity.';
  const isAll = parts.some(({ isLeaf, identity }) => isLeaf && identity === 'all');
  return refusesGenerated && isAll && columns.some(({ isGenerated }) => isGenerated)
    ? 'A table with generated columns needs a primary key, and REPLICA IDENTITY DEFAULT.'
    : undefined;
}

/** Why a publication that the user keeps does not serve for a table. */
export function publicationObstacle(publication: Publication, { parts }: PostgresTable): string | undefined {
  const { name, reportsAll, tables } = publication;
  if (!reportsAll) return `Have the publication ${name} publish inserts, updates and deletes.`;
  const isIn = (part: { name: string }): boolean => tables.includes(part.name);
  const isCovered = isIn(parts[0]!) || parts.every((part) => !part.isLeaf || isIn(part));
  return isCovered ? undefined : `Add it to the publication ${name}, without a WHERE.`;
}
