import Type, { type Static } from 'typebox';
import { Titled } from './common.ts';

export type Row = Record<string, unknown>;

const Row = Type.Unsafe<Row>({ type: 'object', additionalProperties: true });

export const ModelTest = Titled('ModelTest', 'A unit test of a model.', {
  given: Type.Optional(
    Type.Unsafe<Record<string, Row[]>>({
      type: 'object',
      additionalProperties: Type.Array(Row),
      description: 'The rows of each table or model that it reads, by a name such as silver.orders.',
    }),
  ),
  expect: Type.Array(Row, { description: 'The rows that it must yield, in any order. Only these columns count.' }),
});
export type ModelTest = Static<typeof ModelTest>;
