import type { UserSql } from '../sql/analyze.ts';
import type { Mode, SourceSpec } from './common.ts';

/** What the rest of Cupel needs to know of any engine. Each kind adds its own settings. */
export interface EngineSpec {
  kind: string;
  /** Where Cupel keeps its tables. */
  catalog: string;
  /** The engine's catalog that reads Cupel's Postgres. */
  postgres_catalog?: string;
}

export interface EngineSourceSpec extends SourceSpec {
  engine: string;
  streams: Record<string, { table: string; mode?: Mode; cursor?: string }>;
}

/** How users' SQL for one engine is read. Both throw a `SqlFault`. */
export interface SqlReader {
  analyzeQuery: (text: string) => UserSql;
  analyzeExpression: (text: string) => UserSql;
}

/** The engine that a node is built and kept on. */
export interface Placement extends SqlReader {
  name: string;
  catalog: string;
  /** Why a table that the engine can see, as catalog, schema and name, may not be read by that name. */
  whyBarred: (table: string[]) => string | undefined;
}

/** The schema on an engine that holds the rows behind the published views, and what runs build. */
export const STORE_SCHEMA = 'cupel';
export const QUARANTINE_SCHEMA = 'quarantine';

export function isEngineSource(spec: SourceSpec): spec is EngineSourceSpec {
  return spec.kind === 'engine';
}

/** The parts of catalog.schema.table, as an engine knows them. */
export function tablePath(table: string): string[] {
  return table.toLowerCase().split('.');
}

export function placementOf(name: string, spec: EngineSpec, reader: SqlReader): Placement {
  const whyBarred = ([catalog, schema = '', table]: string[]): string | undefined => {
    const isOwn = catalog === spec.catalog || catalog === spec.postgres_catalog;
    if (isOwn && ['silver', 'gold'].includes(schema))
      return `That would show the run before. In a model, name it ${schema}.${table}.`;
    if (catalog === spec.postgres_catalog) return 'Of Cupel’s Postgres, an engine reads only silver and gold.';
    return isOwn && schema === STORE_SCHEMA ? `The schema ${schema} is private.` : undefined;
  };
  const { analyzeQuery, analyzeExpression } = reader;
  return { name, catalog: spec.catalog, analyzeQuery, analyzeExpression, whyBarred };
}
