// Records that are added or removed during a read shift the later ones from page to page. This finds them again.
import { type Api, askPage, type Page, transientError } from './page.ts';
import { isByPosition } from './paging.ts';
import type { Progress } from './progress.ts';
import type { ListEntry } from './reply.ts';
import { isSamePage, keysOf } from './seen.ts';

const MOST_TRIES = 8;
const KEEP_STILL = 'Have `query` sort by something that never changes, such as an id, or use paging by cursor.';

/** A last page that has emptied during the walk may not state the total that would show it. The page before does. */
export async function withTotal(api: Api, progress: Progress, page: Page): Promise<Page> {
  const { previous, lacksRecords } = progress;
  if (!previous || !lacksRecords || page.entries.length > 0 || progress.totalOf(page) !== undefined) return page;
  const { hints } = await askPage(api, previous.url, true);
  return { ...page, hints: { ...page.hints, total: hints.total } };
}

/**
 * When a record leaves the pages already read, the later ones move up, and one of them moves from `page` onto the page
 * before. So after the total has changed, earlier pages are read again, back to an entry that is known. This returns
 * the entries that had been missed, and the page to go on with.
 */
export async function recoverMissed(
  api: Api,
  progress: Progress,
  previous: Page,
  first: Page,
): Promise<[ListEntry[], Page]> {
  const { seen } = progress;
  const followsOn = (page: Page): boolean => page.entries.length > 0 && seen.knows(keysOf(page)[0]!);
  let missed: ListEntry[] = [];
  let mustReadBack = true;
  for (let page = first, tries = 1; tries <= MOST_TRIES && seen.canTellApart; tries++) {
    const { rise, fall } = progress.takeTotalChange();
    if (followsOn(page) || (!mustReadBack && rise + fall === 0)) return [missed, page];

    const earlier = await readBack(api, progress);
    const latest = earlier.at(-1)!;
    const isUnchanged = isSamePage(latest, previous) && progress.totalOf(latest) === progress.totalOf(previous);
    if (isUnchanged && tries === 1 && fall === previous.entries.length) {
      // This API states the number of records that are left, which is why its total fell.
      progress.distrustTotals();
      return [[], page];
    }
    // A record that was added meanwhile may have pushed the missed entries out of sight again.
    const isInDoubt = fall > 0 && progress.totalChange.rise > 0;
    mustReadBack = isInDoubt && earlier.length > 1;
    const found = earlier.slice(0, mustReadBack ? 1 : undefined).flatMap((again) => seen.take(again, true));
    missed = missed.concat(found);
    // If that happens on every try, it is enough that as many entries at the end of the page are new as have left.
    const isMadeUp = tries > MOST_TRIES / 2 && latest.entries.slice(-fall).every((entry) => found.includes(entry));
    if (!isInDoubt || (!mustReadBack && (followsOn(page) || isMadeUp))) return [missed, page];
    if (!mustReadBack) progress.takeTotalChange();
    page = await askAgain(api, progress, page.url);
  }
  throw changedTooMuch(api);
}

/**
 * Records also move up unannounced: if no total is stated, or one record comes as another goes. Only the page before
 * `page` can show that, when it is read once more. This returns the entries that had been missed.
 */
export async function recheckPrevious(api: Api, progress: Progress, previous: Page, page: Page): Promise<ListEntry[]> {
  const { seen } = progress;
  const wasLast = page.entries.length === 0 && (progress.isAtTotal || progress.isPreviousShort);
  if (wasLast || !seen.canTellApart || !isByPosition(api, page.url)) return [];
  const areKnown = keysOf(await askPage(api, previous.url, true)).map((entryKey) => seen.knows(entryKey));
  // Without ids, entries that all look new have something in them that differs in every reply, such as the time.
  const isUnmoved = !areKnown.includes(false) || (!seen.hasIds && !areKnown.includes(true));
  if (areKnown.length > 0 && isUnmoved) return [];
  const missed = (await readBack(api, progress)).flatMap((again) => seen.take(again, true));
  progress.hasChanged ||= missed.length > 0;
  return missed;
}

async function askAgain(api: Api, progress: Progress, url: URL): Promise<Page> {
  const page = await askPage(api, url, true);
  progress.seen.examine(page);
  progress.observe(page);
  return page;
}

/** The pages from the latest that still has a known entry, in order. */
async function readBack(api: Api, progress: Progress): Promise<Page[]> {
  const { seen, urls } = progress;
  const pages: Page[] = [];
  for (const url of urls.toReversed()) {
    const page = await askAgain(api, progress, url);
    if (page.gap?.kind === 'refused') throw page.gap.error;
    const known = keysOf(page).findLastIndex((entryKey) => seen.knows(entryKey));
    pages.unshift(page);
    if (known < 0) continue;
    // Without ids, an entry that was edited looks like a new one.
    if (!seen.hasIds && !keysOf(page).every((entryKey, at) => at > known || seen.knows(entryKey)))
      pages[0] = { ...page, entries: page.entries.slice(known) };
    if (seen.canTellApart) return pages;
  }
  throw changedTooMuch(api);
}

function changedTooMuch(api: Api): Error {
  const problem = 'changed its total while it was read, in such a way that records may be missing or repeated.';
  return transientError(api, `${problem} ${KEEP_STILL} If the total is only an estimate, set paging.total to false.`);
}

/**
 * Checks the ids of `page` that have come before, when no total has changed. At the start of the page, they were
 * pushed there by new records. Further down, the list was reordered, and others went the opposite way unseen.
 */
export async function checkRepeats(api: Api, progress: Progress, page: Page): Promise<void> {
  const { seen } = progress;
  const entryKeys = keysOf(page);
  const isPositional = isByPosition(api, page.url);
  const other = entryKeys.map((entryKey) => seen.otherVersionOf(entryKey)).find(Boolean);
  // A feed of changes gives an id once for each change, and some lists once for each day. All of those are loaded.
  const isStillThere = async ({ url, content }: { url: URL; content: string }): Promise<boolean> =>
    keysOf(await askPage(api, url)).some((entryKey) => entryKey.content === content);
  if (other && (!isPositional || (await isStillThere(other)))) seen.hasIds = false;
  if (!seen.hasIds || !isPositional || progress.total) return;
  const firstNew = entryKeys.findIndex((entryKey) => !seen.knows(entryKey));
  if (firstNew >= 0 && entryKeys.slice(firstNew).some((entryKey) => seen.knows(entryKey))) throw reordered(api);
}

export function reordered(api: Api): Error {
  return transientError(api, `changed the order of its records while it was read, so some are missing. ${KEEP_STILL}`);
}
