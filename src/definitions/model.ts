import Type, { type Static } from 'typebox';
import { ColumnChecks, relationSettings } from './checks.ts';
import { Closed, Named } from './common.ts';

export const ModelSpec = Closed(
  {
    sql: Type.String({ description: 'One plain SELECT. In a project folder it may be in models/<name>.sql instead.' }),
    materialize: Type.Optional(Type.Enum(['table', 'view'], { type: 'string' })),
    ...relationSettings,
    columns: Type.Optional(Named(ColumnChecks)),
    conserves: Type.Optional(
      Named(
        Type.String({
          pattern: '^(silver|gold)(\\.[a-z][a-z0-9_]*){2}$',
          description: 'A column such as silver.order_items.price.',
        }),
        {
          description: 'Columns whose sum must equal that of another column. Catches joins that fan out or drop rows.',
        },
      ),
    ),
  },
  { title: 'ModelSpec', description: 'A gold table or view.' },
);
export type ModelSpec = Static<typeof ModelSpec>;
