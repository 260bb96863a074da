import Type, { type Static } from 'typebox';
import { ColumnChecks, relationSettings } from './checks.ts';
import { ByColumn, Flag, Name, Named, OneOf, Text, Titled } from './common.ts';
import { ModelTest } from './model-test.ts';

export const ModelSpec = Titled('ModelSpec', 'A gold table or view.', {
  sql: Text('One plain SELECT. In a project folder it may be in models/<name>.sql instead.'),
  materialize: Type.Optional(OneOf(['table', 'view', 'ephemeral'], 'By default table.')),
  optional: Type.Optional(Flag('If it fails or is blocked, the rest of its group is still published.')),
  omit: Type.Optional(Type.Array(Type.String(), { description: 'Columns of the query that are left out.' })),
  engine: Type.Optional(
    Type.With(Name, { description: 'The engine that builds and keeps it. `sql` is then that engine’s.' }),
  ),
  ...relationSettings,
  columns: Type.Optional(ByColumn(ColumnChecks, 'Checks and descriptions, by column.')),
  conserves: Type.Optional(
    Named(
      Type.String({
        pattern: '^(silver|gold)(\\.[a-z][a-z0-9_]*){2}$',
        description: 'A column such as silver.order_items.price.',
      }),
      { description: 'By column, the column whose sum it must equal, such as silver.orders.total.' },
    ),
  ),
  tests: Type.Optional(Named(ModelTest, { description: 'Unit tests, by name, which `cupel test` runs.' })),
});
export type ModelSpec = Static<typeof ModelSpec>;
