// The records of one item or parent, whatever form the replies have.
import { withNamedCells } from '../../formats/json/lists.ts';
import type { Entry } from '../../formats/json/records.ts';
import { RowEncoder } from '../../formats/rows/encoder.ts';
import { count } from '../../platform/wording.ts';
import { isFile, isLoneFile } from './endpoints.ts';
import { fileRecords } from './file-reply.ts';
import { hintsOf } from './hints.ts';
import { ONLY_THIS, pagingAdvice } from './next-page.ts';
import { type Api, NOTHING, refusal } from './page.ts';
import { walkPages } from './walk.ts';

/** The entries are not numbered yet. There is a page for each reply, even an empty one. */
export function entriesOf(api: Api): AsyncGenerator<Entry[]> {
  const { header_row } = api.spec;
  if (isFile(api.spec)) return asEntries(isLoneFile(api.spec) ? loneFile(api) : walkPages(api));
  if (header_row === undefined) return asEntries(walkPages(api));
  return withNamedCells(asEntries(tableRows(walkPages(api), header_row)), { header_row }, new RowEncoder(0));
}

async function* asEntries(pages: AsyncIterable<unknown[]>): AsyncGenerator<Entry[]> {
  for await (const records of pages) yield records.map((record) => ({ line: 0, record }));
}

/** Leaves out empty rows, and the header where a later page repeats it. */
async function* tableRows(pages: AsyncIterable<unknown[]>, headerRow: number): AsyncGenerator<unknown[]> {
  let header: string | undefined;
  for await (const page of pages) {
    const rows = page.filter((row) => !Array.isArray(row) || row.length > 0);
    const first = JSON.stringify(rows[0]) as string | undefined;
    yield headerRow > 0 && first === header ? rows.slice(1) : rows;
    header ??= first;
  }
}

/** One file may unpack to far more rows than fit in memory, so it is not held as a page. */
async function* loneFile(api: Api): AsyncGenerator<unknown[]> {
  const { client, request, spec } = api;
  const answer = await client.ask(request, request.url, (whole) => whole);
  const hints = spec.paging ? {} : hintsOf({ ...answer, exact: undefined, plain: undefined }, NOTHING, undefined);
  const lead = hints.more ? hints.more.value && hints.more : (hints.link ?? hints.cursor);
  const advice = `${pagingAdvice(hints)} ${ONLY_THIS}`;
  if (lead) throw refusal(api, `says at ${lead.place} that there is more. ${advice}`);
  let rows = 0;
  for await (const records of fileRecords(answer, spec)) {
    rows += records.length;
    yield records;
  }
  const { total, pages } = hints;
  if (total && total.value > rows)
    throw refusal(
      api,
      `gave ${count(rows, 'record')} of the ${total.value} that it announced at ${total.place}. ${advice}`,
    );
  if (pages && pages.value > 1) throw refusal(api, `announced ${pages.value} pages at ${pages.place}. ${advice}`);
}
