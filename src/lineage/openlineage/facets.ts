import { VERSION } from '../../platform/package.ts';

export const PRODUCER = `urn:cupel:${VERSION}`;
const SPEC = 'https://openlineage.io/spec';
export const CORE_SCHEMA = `${SPEC}/2-0-2/OpenLineage.json`;

/** The standard facets that Cupel writes, by their key in an event: each one's version and schema. */
const FACETS = {
  parent: ['1-2-0', 'ParentRunFacet'],
  nominalTime: ['1-0-1', 'NominalTimeRunFacet'],
  errorMessage: ['1-0-1', 'ErrorMessageRunFacet'],
  sql: ['1-1-0', 'SQLJobFacet'],
  schema: ['1-2-0', 'SchemaDatasetFacet'],
  columnLineage: ['1-2-0', 'ColumnLineageDatasetFacet'],
  dataQualityMetrics: ['1-0-0', 'DataQualityMetricsDatasetFacet'],
  dataQualityAssertions: ['1-1-0', 'DataQualityAssertionsDatasetFacet'],
  outputStatistics: ['1-0-2', 'OutputStatisticsOutputDatasetFacet'],
} as const;

/** The contents of facets by key. Those that start with `cupel_` are Cupel's own. */
export type Facets = Partial<Record<keyof typeof FACETS | `cupel_${string}`, object | false | null | undefined>>;

/** Adds to each facet what every one must carry, and leaves out those without content. */
export function facets(contents: Facets): Record<string, object> {
  return Object.fromEntries(
    Object.entries(contents).flatMap(([key, content]) => {
      if (!content) return [];
      const [version, name] = FACETS[key as keyof typeof FACETS] ?? [];
      const schema = name ? `${SPEC}/facets/${version}/${name}.json#/$defs/${name}` : `${CORE_SCHEMA}#/$defs/BaseFacet`;
      return [[key, { _producer: PRODUCER, _schemaURL: schema, ...content }]];
    }),
  );
}
