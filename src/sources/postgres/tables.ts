// Reads a source's tables from its catalog, without locking any.
import { groupBy, unique } from '../../platform/collections.ts';
import { type Sql, sql } from '../../sql/sql.ts';
import type { Column, Table } from '../database/dialect.ts';
import type { Client } from './client.ts';
import { type BaseType, silverType } from './types.ts';

export interface PostgresColumn extends Column, BaseType {
  isGenerated: boolean;
  /** The schema of the operator = for its type, which need not be on the search path. */
  operatorSchema: string;
  /** The schemas that the user would need, but may not use, to name its type. */
  hiddenSchemas: string[];
}

/** A table or one of its partitions. */
interface Part {
  oid: number;
  name: string;
  /** Whether it holds rows itself. */
  isLeaf: boolean;
  /** Whether its changes are in the log at all. */
  isLogged: boolean;
  /** The columns that the log gives of a deleted row: `all`, or none if it has no replica identity. */
  identity: string[] | 'all';
  /** Changes when it is truncated or rewritten, or is detached and attached again. */
  fact: string;
}

export interface PostgresTable extends Table {
  oid: number;
  schemaOid: number;
  columns: PostgresColumn[];
  /** Itself first. */
  parts: Part[];
  isOwned: boolean;
  /** Whether it has a primary key that can be a replica identity. A new partition inherits no other. */
  hasPrimaryIdentity: boolean;
  /** False for a view, and for a user who was granted only some columns. */
  showsSystemColumns: boolean;
}

interface Relation {
  oid: number;
  schemaOid: number;
  schema: string;
  name: string;
  kind: string;
  file: number;
  identity: 'd' | 'n' | 'f' | 'i';
  isLogged: boolean;
  isPartition: boolean;
  isExtension: boolean;
  isOwned: boolean;
  showsSystemColumns: boolean;
  parents: { oid: number; since: string }[] | null;
  /** Those that could be its key, best first. */
  indexes: { columns: string[]; isIdentity: boolean; isPrimaryIdentity: boolean }[] | null;
  columns: { name: string; number: number; type: string; isGenerated: boolean; isAllowed: boolean }[] | null;
}

interface ResolvedType extends BaseType, Pick<PostgresColumn, 'operatorSchema' | 'hiddenSchemas'> {
  id: string;
  name: string;
  /** An enum's labels or a composite's fields. Changing those changes values without writing a row. */
  facts: string[];
}

const OWN_SCHEMA = sql`nspname !~ '^pg_' AND nspname <> 'information_schema'`;

/** A partition is listed by itself only if it is among the `named` tables. */
export async function readTables(client: Client, named: string[]): Promise<PostgresTable[]> {
  const isListed = sql`(NOT relispartition OR relname = ANY(${named}::text[]) OR nspname || '.' || relname = ANY(${named}::text[]))`;
  const { relations, types } = await client.selectOne<{ relations: Relation[] | null; types: ResolvedType[] | null }>(
    sql`WITH RECURSIVE relations AS (
        SELECT c.*, nspname, ${isListed} AS is_listed FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND ${OWN_SCHEMA}
      ), ${PEELED_TYPES}
      SELECT (SELECT json_agg(one ORDER BY schema, name) FROM (${RELATIONS}) one) AS relations,
        (SELECT json_agg(one) FROM (${TYPES}) one) AS types`,
  );
  const typesById = new Map(types?.map((type) => [type.id, type]));
  const links = relations?.flatMap((child) => child.parents?.map((parent) => ({ parent, child })) ?? []) ?? [];
  const children = groupBy(links, ({ parent }) => parent.oid);
  const partsOf = (relation: Relation, path = ''): Part[] => [
    partOf(relation, path),
    ...(children.get(relation.oid) ?? []).flatMap(({ parent, child }) => partsOf(child, `${path}/${parent.since}`)),
  ];
  return (relations ?? []).flatMap((relation) =>
    relation.columns ? [tableOf(relation, partsOf(relation), typesById)] : [],
  );
}

const RELATIONS: Sql = sql`SELECT oid::int8, relnamespace::int8 AS "schemaOid", nspname AS schema, relname AS name, relkind AS kind,
    relfilenode::int8 AS file, relreplident AS identity, relpersistence = 'p' AND relkind IN ('r', 'p') AS "isLogged",
    relispartition AS "isPartition", pg_has_role(relowner, 'USAGE') AS "isOwned",
    relkind IN ('r', 'p') AND has_table_privilege(oid, 'SELECT') AS "showsSystemColumns",
    EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e') AS "isExtension",
    (SELECT json_agg(json_build_object('oid', inhparent::int8, 'since', xmin::text) ORDER BY inhparent)
     FROM pg_inherits WHERE inhrelid = c.oid) AS parents,
    (SELECT json_agg(json_build_object('columns', names, 'isIdentity', is_identity, 'isPrimaryIdentity', indisprimary AND indimmediate)
       ORDER BY is_identity DESC, indisprimary DESC, indexrelid)
     FROM pg_index, LATERAL (
       SELECT array_agg(attname ORDER BY n) AS names, count(*) FILTER (WHERE attnotnull) AS filled,
         indimmediate AND CASE relreplident WHEN 'd' THEN indisprimary ELSE relreplident = 'i' AND indisreplident END AS is_identity
       FROM unnest(indkey::int2[]) WITH ORDINALITY listed(attnum, n) JOIN pg_attribute a ON attrelid = c.oid AND a.attnum = listed.attnum
       WHERE n <= indnkeyatts) columns
     WHERE indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL AND filled = indnkeyatts) AS indexes,
    (SELECT json_agg(json_build_object('name', attname, 'number', attnum, 'type', atttypid || ' ' || atttypmod, 'isGenerated', attgenerated <> '',
       'isAllowed', has_schema_privilege(relnamespace, 'USAGE') AND has_column_privilege(c.oid, attnum, 'SELECT')) ORDER BY attnum)
     FROM pg_attribute WHERE is_listed AND attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS columns
  FROM relations c`;

const IS_WRAPPER = sql`(typtype = 'd' OR (typcategory = 'A' AND starts_with(typname::text, '_')))`;
const PEELED_TYPES = sql`peeled(whole, whole_modifier, type, modifier, arrays) AS (
    SELECT DISTINCT atttypid, atttypmod, atttypid, atttypmod, 0
    FROM pg_attribute JOIN relations ON relations.oid = attrelid WHERE is_listed AND attnum > 0 AND NOT attisdropped
    UNION ALL SELECT whole, whole_modifier, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
      CASE typtype WHEN 'd' THEN typtypmod ELSE modifier END, arrays + (typtype <> 'd')::int
    FROM peeled JOIN pg_type ON oid = type WHERE ${IS_WRAPPER})`;
const TYPES = sql`SELECT whole || ' ' || whole_modifier AS id, format_type(whole, whole_modifier) AS name, arrays,
    format_type(type, modifier) AS base, typnamespace = 'pg_catalog'::regnamespace AS "isBuiltIn",
    coalesce((SELECT min(nspname::text) FROM pg_opclass JOIN pg_am am ON am.oid = opcmethod JOIN pg_namespace n ON n.oid = opcnamespace
      WHERE arrays = 0 AND opcintype = type AND opcdefault AND amname = 'btree'), 'pg_catalog') AS "operatorSchema",
    ARRAY(SELECT nspname::text FROM pg_type named JOIN pg_namespace n ON n.oid = named.typnamespace
      WHERE named.oid = CASE arrays WHEN 0 THEN type ELSE whole END AND NOT has_schema_privilege(n.oid, 'USAGE')) AS "hiddenSchemas",
    ARRAY(SELECT 'label ' || e.oid || ' ' || enumlabel FROM pg_enum e WHERE enumtypid = type
      UNION ALL SELECT 'fields ' || type || ' ' || string_agg(attnum::text, ' ' ORDER BY attnum) FROM pg_attribute
      WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped HAVING count(*) > 0 ORDER BY 1) AS facts
  FROM peeled JOIN pg_type ON oid = type WHERE NOT ${IS_WRAPPER}`;

function partOf({ oid, schema, name, kind, file, identity, indexes, isLogged }: Relation, path: string): Part {
  return {
    oid,
    name: `${schema}.${name}`,
    isLeaf: kind !== 'p',
    isLogged,
    identity: identity === 'f' ? 'all' : (indexes?.find(({ isIdentity }) => isIdentity)?.columns ?? []),
    fact: `file ${oid} ${file}${path}`,
  };
}

function tableOf(relation: Relation, parts: Part[], types: Map<string, ResolvedType>): PostgresTable {
  const { oid, schemaOid, schema, name, kind, isOwned, showsSystemColumns } = relation;
  const listed = relation.columns!;
  const columns = listed.map(({ name: column, type: id, isGenerated }): PostgresColumn => {
    const { name: sourceType, id: _id, facts: _facts, ...type } = types.get(id)!;
    return { name: column, sourceType, type: silverType(type), verbatim: true, isGenerated, ...type };
  });
  // With INHERITS, a table shows the rows of its children, among which its key need not be unique.
  const hasHeirs = kind === 'r' && parts.length > 1;
  return {
    oid,
    schemaOid,
    schema,
    name,
    columns,
    parts,
    isOwned,
    hasPrimaryIdentity: relation.indexes?.some(({ isPrimaryIdentity }) => isPrimaryIdentity) ?? false,
    showsSystemColumns,
    key: hasHeirs ? [] : (relation.indexes?.[0]?.columns ?? []),
    isDefault: (kind === 'r' || kind === 'p') && !relation.isPartition && !relation.isExtension,
    denied: listed.flatMap((column) => (column.isAllowed ? [] : [column.name])),
    storage: [
      ...parts.map(({ fact }) => fact),
      // A column that is dropped and added again has the same name, but another number.
      `columns ${listed.map(({ number }) => number).join(' ')}`,
      ...unique(listed.flatMap(({ type }) => types.get(type)!.facts)),
    ],
  };
}
