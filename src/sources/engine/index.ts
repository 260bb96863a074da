import Type from 'typebox';
import { Closed, Mode, Name, Named, optional, Text, Titled } from '../../definitions/common.ts';
import type { SourceKind } from '../source.ts';

const Stream = Closed({
  table: Type.String({
    pattern: '^[^.]+\\.[^.]+\\.[^.]+$',
    description: 'A table or view that the engine can read, as catalog.schema.table.',
  }),
  ...optional({
    mode: Mode,
    cursor: Text('For append and merge: a column that is never lower in a later row, such as its day.'),
  }),
});

/** Its rows never reach Cupel: the builds of its tables read them on the engine. */
export const engine: SourceKind = {
  schema: Titled('EngineSource', 'Tables that are read and refined on an engine.', {
    kind: Type.Literal('engine'),
    engine: Type.With(Name, { description: 'The engine’s name.' }),
    streams: Named(Stream, { minProperties: 1, description: 'The tables to read.' }),
    mode: Type.Optional(Mode),
  }),
  yields: 'records',
};
