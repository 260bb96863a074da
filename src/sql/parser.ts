import { loadModule } from 'libpg-query';

// Postgres's own parser, as WebAssembly. Loading it here lets everything above it be synchronous.
await loadModule();

export { hasSqlDetails, parseSync as parse, scanSync as scan } from 'libpg-query';
export type * from 'libpg-query';
