import { existsSync } from 'node:fs';
import path from 'node:path';

/** Third-party data that may not be shipped with Cupel. docs/development.md says what it holds. */
export const REFERENCE = path.resolve(process.env.CUPEL_REFERENCE ?? path.join(import.meta.dirname, '../../../shared'));
export const hasReference = existsSync(path.join(REFERENCE, 'olist/baseline.sql'));

if (!hasReference && process.env.CUPEL_REQUIRE_ALL_TESTS)
  throw new Error(`The reference data is missing from ${REFERENCE}.`);
