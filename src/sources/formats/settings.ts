import Type, { type Static } from 'typebox';
import { Closed } from '../../definitions/common.ts';

/** How to read a file. A source takes these for all its files, and a stream for its own. */
export const readSettings = {
  encoding: Type.Optional(
    Type.String({ description: 'For files without a byte order mark, such as windows-1252. By default UTF-8.' }),
  ),
  delimiter: Type.Optional(
    Type.Enum([',', ';', '\t', '|'], { type: 'string', description: 'By default it is detected.' }),
  ),
};

const ReadSettings = Closed(readSettings);
export type ReadSettings = Static<typeof ReadSettings>;

/** The settings among `specs`, the later ones winning. */
export function pickSettings(...specs: (ReadSettings | undefined)[]): ReadSettings {
  return Object.fromEntries(specs.flatMap((spec) => Object.entries(spec ?? {})).filter(([key]) => key in readSettings));
}
