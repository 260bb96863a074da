import { FAULTY_MARK, FORMATS, NULL_MARKER, PADDING, ZERO_DATE } from './formats.ts';

/** What all the cells of one column, in one load, have in common. */
export interface Profile {
  /** Whether any cell holds a value. Null markers do not count. */
  filled: boolean;
  /** The names of the formats that every value fits. */
  fits: string[];
  /** Whether some cell is padded or is a null marker, so that a bare cast will not do. */
  untidy: boolean;
  /** The type that the source vouches for. Then `untidy` says whether some cell is faulty. */
  type?: string | undefined;
}

// Cells are tested thousands at a time, joined by NULs, which no cell contains. Each of these finds a cell that
// does not fit: one native scan per batch is several times faster than a test per cell.
const MISFIT = new Map(FORMATS.map(({ name, pattern }) => [name, new RegExp(`\0(?!(?:${pattern})\0|$)`)]));
const NON_VALUE = new RegExp(`\0(?:${NULL_MARKER}|${ZERO_DATE})(?=\0)`, 'g');
const PADDED = new RegExp(`\0[${PADDING}]+|(?<![${PADDING}])[${PADDING}]+\0`, 'g');

export function emptyProfile(): Profile {
  return { filled: false, fits: FORMATS.map((format) => format.name), untidy: false };
}

/** Narrows `profile` by more cells, given as `\0cell\0cell\0`. */
export function observe(profile: Profile, cells: string): void {
  if (cells.length <= 1) return;
  if (profile.type) {
    profile.filled = true;
    profile.untidy ||= cells.includes(`\0${FAULTY_MARK}`);
    return;
  }
  if (profile.filled && fitting(profile.fits, cells).length === profile.fits.length) return;
  const values = cells.replace(PADDED, '\0').replace(PADDED, '\0').replace(NON_VALUE, '');
  profile.untidy ||= values.length < cells.length;
  profile.filled ||= values.length > 1;
  profile.fits = fitting(profile.fits, values);
}

function fitting(candidates: string[], cells: string): string[] {
  const fits = new Set<string>();
  for (const { name, implies = [] } of FORMATS) {
    if (!candidates.includes(name) || fits.has(name) || MISFIT.get(name)!.test(cells)) continue;
    for (const fit of [name, ...implies]) fits.add(fit);
  }
  return candidates.filter((name) => fits.has(name));
}

/** The narrowest type that holds every value of a column, over all its loads. Without any value there is none. */
export function inferType(profiles: Profile[]): string | undefined {
  const vouched = profiles.at(-1)?.type;
  if (vouched) return vouched;
  const filled = profiles.filter((profile) => profile.filled);
  if (filled.length === 0) return undefined;
  return FORMATS.find(({ name }) => filled.every(({ fits, type }) => !type && fits.includes(name)))?.type ?? 'text';
}
