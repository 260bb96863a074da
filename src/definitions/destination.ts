/** What the rest of Cupel needs to know of any destination. Each kind adds its own settings. */
export interface DestinationSpec {
  kind: string;
  /** The node that each of its tables receives, by that table's name. */
  deliver?: Record<string, string>;
}

/** One table of one destination. */
export interface Route {
  destination: string;
  table: string;
  node: string;
  /** Where it is defined, for messages. */
  path: string;
}

export function routesOf(destinations: Iterable<{ name: string; spec: DestinationSpec }>): Route[] {
  return [...destinations].flatMap(({ name, spec }) =>
    Object.entries(spec.deliver ?? {}).map(([table, node]) => ({
      destination: name,
      table,
      node,
      path: `destinations.${name}.deliver.${table}`,
    })),
  );
}
