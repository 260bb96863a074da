import Type, { type Static, type TObject, type TProperties, type TUnsafe } from 'typebox';
import { Closed, Name, Named, optional, type SourceSpec, Titled } from '../definitions/common.ts';
import type { Kind } from '../definitions/definitions.ts';
import type { DestinationSpec } from '../definitions/destination.ts';
import type { EngineSpec } from '../definitions/engine.ts';
import { ModelSpec } from '../definitions/model.ts';
import { ScheduleSpec } from '../definitions/schedule.ts';
import { TableSpec } from '../definitions/table.ts';
import { DESTINATION_KINDS } from '../destinations/registry.ts';
import { ENGINE_KINDS } from '../engines/registry.ts';
import { SOURCE_KINDS } from '../sources/registry.ts';

/** The forms that each kind of definition can take. Several are told apart by their `kind`. */
const VARIANTS: Record<Kind, TObject[]> = {
  engine: Object.values(ENGINE_KINDS).map((kind) => kind.schema),
  source: Object.values(SOURCE_KINDS).map((kind) => kind.schema),
  table: [TableSpec],
  model: [ModelSpec],
  schedule: [ScheduleSpec],
  destination: Object.values(DESTINATION_KINDS).map((kind) => kind.schema),
};

/** The schema of a definition. `more` adds keys to it, and then the schema is titled with `more.suffix`. */
export function specSchema<Spec = object>(
  kind: Kind,
  more?: { suffix: string; keys: TProperties; partial?: boolean },
): TUnsafe<Spec> {
  const variants = VARIANTS[kind].map((variant) => {
    if (!more) return variant;
    const { title = '', description } = variant as { title?: string; description?: string };
    const properties = more.partial ? Type.Partial(variant).properties : variant.properties;
    return Closed({ ...more.keys, ...properties }, { title: title.replace(/Spec$/, '') + more.suffix, description });
  });
  return Type.Unsafe<Spec>(
    !('kind' in variants[0]!.properties)
      ? variants[0]!
      : { type: 'object', oneOf: variants, discriminator: { propertyName: 'kind' } },
  );
}

/** `cupel.yaml`, and the body of PUT /v1/projects/{name}. */
export const Project = Titled(
  'Project',
  optional({
    project: Name,
    engines: Named(specSchema<EngineSpec>('engine')),
    sources: Named(specSchema<SourceSpec>('source')),
    tables: Named(TableSpec),
    models: Named(ModelSpec),
    destinations: Named(specSchema<DestinationSpec>('destination')),
    schedules: Named(ScheduleSpec),
  }),
);
export type Project = Static<typeof Project>;

const Paths = Type.Array(Type.String({ examples: ['tables.orders'] }));
export const Applied = Titled('Applied', {
  created: Paths,
  updated: Paths,
  removed: Paths,
  orphaned: Type.Array(Type.String(), {
    description:
      'Published tables that nothing defines any more. They are not served, and their rows stay until deleted with drop=true.',
  }),
  warnings: Type.Optional(Type.Array(Type.String(), { description: 'What could not be undone at a removed source.' })),
});
export type Applied = Static<typeof Applied>;

export function sectionOf<K extends Kind>(kind: K): `${K}s` {
  return `${kind}s`;
}
