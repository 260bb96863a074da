import type { TObject } from 'typebox';
import type { DestinationSpec } from '../definitions/destination.ts';

/** All that is particular to one kind of destination. Specs come with their secrets filled in, except to `admit`. */
export interface DestinationKind<Spec extends DestinationSpec = DestinationSpec> {
  schema: TObject;
  /** Throws for what the schema cannot express, before a definition is stored. */
  admit?(spec: Spec): void;
  /** Says what it reached, or throws. */
  test(spec: Spec): Promise<string>;
}
