import { databaseKind } from '../database/kind.ts';
import type { DatabaseCursor } from '../database/state.ts';
import type { SourceKind } from '../source.ts';
import { PostgresSource, URL_FORM } from './settings.ts';
import { hasMoved, logStateOf, removalByHand } from './state.ts';

const database = databaseKind<PostgresSource>(
  PostgresSource,
  URL_FORM,
  async () => (await import('./connect.ts')).connect,
);

export const postgres: SourceKind<PostgresSource, DatabaseCursor> = {
  ...database,
  test: async (source) => [await database.test!(source), (await postgres.watch!(source)) ?? []].flat().join(' '),
  watch: async (source) => (await import('./upkeep.ts')).watchSlot(source),
  cleanUp: async (source) => (await import('./upkeep.ts')).cleanUp(source),
  cleanUpByHand: (cursor) => removalByHand(logStateOf(cursor)),
  hasMoved,
};
