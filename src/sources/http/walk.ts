import { count } from '../../platform/wording.ts';
import { firstPagesOf } from './first-page.ts';
import { askPastGap, confirmEnd } from './gaps.ts';
import { urlAfterPage, refuseShortfall } from './next-page.ts';
import { type Api, type Page, refusal } from './page.ts';
import { isCounted, nextUrl, mistypedPath } from './paging.ts';
import { Progress } from './progress.ts';
import type { ListEntry } from './reply.ts';
import { isSamePage } from './seen.ts';
import { checkRepeats, recheckPrevious, recoverMissed, withTotal } from './shifts.ts';

const MAX_PAGES = 10_000;

/** The records of each page. It fails rather than end short, since a short read would pass for deleted rows. */
export async function* walkPages(api: Api): AsyncGenerator<unknown[]> {
  const { paging } = api.spec;
  const maxPages = paging?.max_pages ?? MAX_PAGES;
  let { first, second, overlap = false, maybeLast, likelyLast } = await firstPagesOf(api);
  if (first.gap) throw first.gap.error;
  const progress = new Progress();
  const { seen } = progress;
  if (paging?.kind === 'none') return yield progress.add(first.entries);
  const mistyped = mistypedPath(first.reply, paging);
  if (mistyped) throw refusal(api, mistyped);

  for (let page = first; ;) {
    let entries: ListEntry[] = [];
    const isComparable = seen.canTellApart && !progress.isPreviousShort;
    if (page === first && !paging && !nextUrl(api, page)) {
      // A lone reply, the usual case, is spared the hashing of its records.
      progress.observe(page);
      progress.noteTotals(page);
      entries = page.entries;
    } else if (isComparable && maybeLast && page !== maybeLast && isSamePage(page, maybeLast)) {
      // Page 0 was this page, so its records are in already.
      maybeLast = undefined;
    } else {
      const taken = await takePage(api, progress, page, overlap && page === second);
      if (!taken) break;
      [entries, page] = taken;
    }
    if (likelyLast && isSamePage(page, likelyLast)) likelyLast = undefined;
    const records = progress.add(entries);
    if (page.gap && !leadsOn(api, page)) {
      await confirmEnd(api, progress, page, page.gap);
      yield records;
      break;
    }
    progress.pass(page);

    // Judged before the records are given out, so that `test` and `discover` fail where a run would.
    const fetched = page === first ? second : undefined;
    const url = fetched?.url ?? urlAfterPage(api, progress, page);
    if (!url && !likelyLast) refuseShortfall(api, progress, first);
    yield records;
    if (!url) break;
    if (progress.urls.length >= maxPages)
      throw refusal(api, `has more than ${count(maxPages, 'page')}. Raise paging.max_pages.`);
    page = fetched ?? (await askPastGap(api, progress, url, first.isList));
  }
  if (likelyLast) yield progress.add(seen.take(likelyLast, seen.canTellApart));
  refuseShortfall(api, progress, first);
}

/** The new entries that come with a page, and the page as it was last read. Undefined if it lies past the end. */
async function takePage(
  api: Api,
  progress: Progress,
  asked: Page,
  overlap: boolean,
): Promise<[ListEntry[], Page] | undefined> {
  const { seen, previous } = progress;
  progress.examine(asked);
  const page = await withTotal(api, progress, asked);
  progress.observe(page);
  if (previous && progress.totalChange.rise + progress.totalChange.fall > 0) {
    const [missed, current] = await recoverMissed(api, progress, previous, page);
    progress.noteTotals(current);
    return [missed.concat(seen.take(current, true)), current];
  }
  progress.noteTotals(page);
  if (!previous) return [seen.take(page, false), page];
  const missed = api.isOnlyChance ? await recheckPrevious(api, progress, previous, page) : [];
  if (missed.length > 0 || overlap || progress.pushedAlong > 0) return [missed.concat(seen.take(page, true)), page];

  await checkRepeats(api, progress, page);
  const entries = seen.take(page, progress.hasChanged && progress.isAtTotal);
  const isSame = isSamePage(page, previous);
  if (isCounted(api.spec.paging) && (isSame || (entries.length === 0 && page.entries.length > 0))) {
    // Past the end, some APIs give their last page again, or their first.
    const isOver = progress.isAtTotal || progress.isAtLastPage || progress.isPreviousShort;
    if (!(previous.hints.more?.value ?? !isOver)) return undefined;
    const advice = 'Check paging.param, or name the end with paging.has_more or paging.total.';
    if (isSame || !progress.total) throw refusal(api, `gave the same page twice. ${advice}`);
  }
  progress.hasRepeats ||= entries.length < page.entries.length;
  return [entries, page];
}

/** Some APIs leave out a list that is empty, and still name the next page. */
function leadsOn(api: Api, page: Page): boolean {
  if (page.gap?.kind !== 'no_list') return false;
  return page.hints.more?.value ?? (!isCounted(api.spec.paging) && nextUrl(api, page) !== undefined);
}
