import { posix } from 'node:path';
import { DateTime } from 'luxon';
import type { Interval } from '../../definitions/common.ts';
import { CupelError } from '../../platform/errors.ts';
import { someOf } from '../../platform/wording.ts';
import { daysOf } from '../intervals.ts';
import type { Remote } from './remote.ts';
import type { DatedFolders } from './schema.ts';

const TOKENS: Record<string, string> = { YYYY: '(?<year>\\d{4})', MM: '(?<month>\\d\\d)', DD: '(?<day>\\d\\d)' };

export interface DatedFolder {
  /** Below the source's path. */
  path: string;
  /** Its day or month, which orders its loads among the others. */
  interval: Interval;
}

/** The folders that a run over `interval` reads, oldest first. */
export async function pickFolders(
  remote: Remote,
  root: string,
  { date_format: format, pick = 'newest', optional }: DatedFolders,
  interval: Interval,
): Promise<DatedFolder[]> {
  const all = await findFolders(remote, root, format);
  const lastMoment = { ...interval, start: new Date(interval.end.getTime() - 1) };
  const { first, last } = pick === 'interval' ? daysOf(interval) : { ...daysOf(lastMoment), first: '' };
  const within = all.filter((folder) => {
    const day = daysOf(folder.interval).first;
    return first <= day && day <= last;
  });
  if (within.length > 0 || optional) return pick === 'newest' ? within.slice(-1) : within;
  const wanted = pick === 'interval' ? `from ${first} to ${last}` : `${last} or earlier`;
  const there =
    all.length > 0 ? `It has ${someOf(all.map(({ path }) => path).toReversed(), 5)}.` : `None is named like ${format}.`;
  throw new CupelError(
    'path_not_found',
    `${remote.locate(root)} has no folder dated ${wanted}. ${there} If that is to be expected, set folder.optional.`,
  );
}

async function findFolders(remote: Remote, root: string, format: string): Promise<DatedFolder[]> {
  let paths = [''];
  for (const level of format.split('/')) {
    const pattern = patternOf(level);
    const below = paths.map(async (path) =>
      (await remote.entries(posix.join(root, path)))
        .filter(({ isFolder, name }) => isFolder && pattern.test(name))
        .map(({ name }) => posix.join(path, name)),
    );
    paths = (await Promise.all(below)).flat();
  }
  const pattern = patternOf(format);
  return paths
    .flatMap((path) => {
      const { year, month, day } = pattern.exec(path)!.groups!;
      const start = DateTime.utc(Number(year), Number(month), Number(day ?? 1));
      const end = start.plus(day ? { days: 1 } : { months: 1 });
      return start.isValid ? [{ path, interval: { start: start.toJSDate(), end: end.toJSDate() } }] : [];
    })
    .toSorted((a, b) => a.interval.start.getTime() - b.interval.start.getTime());
}

function patternOf(format: string): RegExp {
  return new RegExp(`^${format.replace(/YYYY|MM|DD|\W/g, (token) => TOKENS[token] ?? `\\${token}`)}$`);
}
