import { isDeepStrictEqual } from 'node:util';
import LinkHeader from 'http-link-header';
import { CupelError } from '../../platform/errors.ts';
import { redact } from '../../platform/secrets/redact.ts';
import { count, nearest } from '../../platform/wording.ts';
import { cellOf, isRecord } from '../records/flatten.ts';
import { type HttpClient, isSameSite, type Reply, resolveLink, shown } from './client.ts';
import { find, recordsOf } from './reply.ts';
import type { HttpSource, Paging } from './schema.ts';
import type { Target } from './templates.ts';

const MAX_PAGES = 10_000;

/** How far a walk has come. */
interface Position {
  pages: number;
  records: number;
}

/** The records of each page. It fails rather than end short, since a short read would pass for deleted rows. */
export async function* walkPages(client: HttpClient, spec: HttpSource, target: Target): AsyncGenerator<unknown[]> {
  const { paging } = spec;
  if (!paging) return yield recordsOf(await client.get(target, target.url), spec);
  const { max_pages: maxPages = MAX_PAGES } = paging;
  const isCounted = paging.kind === 'offset' || paging.kind === 'page';
  const refuse = (problem: string): CupelError => new CupelError('source_refused', `${shown(target.url)} ${problem}`);
  const position: Position = { pages: 0, records: 0 };
  const visited = new Set<string>();
  let previous: unknown[] | undefined;
  let total: number | undefined;
  let url: URL | undefined = isCounted ? countedUrl(target, paging, position) : target.url;

  while (url) {
    if (position.pages === maxPages) throw refuse(`has more than ${count(maxPages, 'page')}. Raise paging.max_pages.`);
    if (visited.has(url.href)) throw refuse('leads back to a page that it has already given. Check `paging`.');
    visited.add(url.href);
    const reply = await client.get(target, url);
    const records = recordsOf(reply, spec);
    if (isCounted && isDeepStrictEqual(records, previous))
      throw refuse(
        'gave the same page twice. Check paging.param, or name the end with paging.has_more or paging.total.',
      );
    const slip = position.pages === 0 && pathSlip(reply, paging);
    if (slip) throw refuse(slip);
    previous = records;
    position.pages++;
    position.records += records.length;
    yield records;

    const hasMore = textAt(reply, paging.has_more);
    const stated = textAt(reply, paging.total);
    if (stated) total = Number(stated);
    if (hasMore === 'false') break;
    // A short page is no sign of the end: a server may cap the size that was asked for.
    if (isCounted)
      url =
        records.length === 0 || position.records >= (total ?? Infinity)
          ? undefined
          : countedUrl(target, paging, position);
    else url = linkedUrl(target, paging, reply);
    if (!url && hasMore === 'true') throw refuse('says that there is more, but does not lead to it. Check `paging`.');
  }
  if (position.records < (total ?? 0))
    throw refuse(`gave ${count(position.records, 'record')} of the ${total} that it announced. Check \`paging\`.`);
}

/** A mistyped path would make the first page the last. Only `next` may be absent, and only if nothing like it is there. */
function pathSlip(reply: Reply, paging: Paging): string | undefined {
  if (reply.exact === undefined) return undefined;
  for (const setting of ['has_more', 'total', 'next'] as const) {
    const path = paging[setting];
    if (path === undefined || find(reply, path).length > 0) continue;
    const objects = [reply.plain, ...Object.values(reply.plain ?? {})].filter(isRecord);
    const keys = objects.flatMap((object) => Object.keys(object).filter((key) => object[key]));
    const near = nearest(path.match(/\w+/g)?.at(-1) ?? '', keys);
    if (setting === 'next' && !near) continue;
    return `has nothing at ${path}. Check paging.${setting}.${near ? ` It has the key "${near}".` : ''}`;
  }
  return undefined;
}

function countedUrl(target: Target, paging: Paging, { pages, records }: Position): URL {
  const value = paging.kind === 'page' ? (paging.start ?? 1) + pages : (paging.start ?? 0) + records;
  return withParameter(target, paging, String(value));
}

function linkedUrl(target: Target, paging: Paging, reply: Reply): URL | undefined {
  const next = paging.next ? textAt(reply, paging.next) : nextInHeader(reply);
  if (!next) return undefined;
  if (paging.kind === 'cursor') return withParameter(target, paging, next);
  const url = resolveLink(next, reply.url);
  if (!isSameSite(target.url, url)) return url;
  // Servers leave credentials out of their links, and still expect them.
  for (const [name, value] of target.url.searchParams)
    if (redact(value) !== value && !url.searchParams.has(name)) url.searchParams.set(name, value);
  return url;
}

function nextInHeader({ headers, url }: Reply): string | undefined {
  try {
    return LinkHeader.parse(headers.get('link') ?? '').rel('next')[0]?.uri;
  } catch {
    throw new CupelError('source_refused', `The Link header of ${shown(url)} is malformed.`);
  }
}

function withParameter(target: Target, { kind, param = kind }: Paging, value: string): URL {
  const url = new URL(target.url);
  url.searchParams.set(param, value);
  return url;
}

function textAt(reply: Reply, path: string | undefined): string | null {
  return path === undefined ? null : cellOf(find(reply, path)[0]);
}
