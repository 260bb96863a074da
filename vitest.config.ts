import { defineConfig } from 'vitest/config';

export default defineConfig({
  // mercurius loads graphql as CommonJS, and two copies of it do not recognise each other's types.
  resolve: { alias: [{ find: /^graphql$/, replacement: 'graphql/index.js' }] },
  test: {
    include: ['tests/**/*.test.ts'],
    globalSetup: 'tests/support/postgres.ts',
    // Importing snowflake-sdk without this probes cloud metadata addresses.
    env: { SNOWFLAKE_DISABLE_PLATFORM_DETECTION: 'true' },
    testTimeout: 90_000,
    hookTimeout: 90_000,
    maxWorkers: 3,
    isolate: false,
  },
});
