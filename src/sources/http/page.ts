import { isRecord } from '../../formats/json/flatten.ts';
import { CupelError } from '../../platform/errors.ts';
import { type HttpClient, jsonReply, type Reply, statusOf } from './client.ts';
import { isFile } from './endpoints.ts';
import { fileReply } from './file-reply.ts';
import { graphqlErrorsIn, isNullAnswer } from './graphql.ts';
import { type Hints, hintsOf } from './hints.ts';
import { describeLack, type RecordList, recordListOf, textAt, valueAt } from './reply.ts';
import { type ReportedError, reportedErrorIn } from './reported-error.ts';
import type { FirstRequest } from './request.ts';
import type { Endpoint } from './schema.ts';
import { excerpt, shown } from './transport.ts';

/** What is needed to request the pages of one item of `for_each`, or of one parent. */
export interface Api {
  client: HttpClient;
  spec: Endpoint;
  request: FirstRequest;
  /** No later run asks for these records again, so one that is passed over would stay missing. */
  isOnlyChance: boolean;
}

export interface Page extends RecordList {
  url: URL;
  reply?: Reply;
  hints: Hints;
  gap?: Gap;
}

/** An answer without a list. Whether it is the end of the pages or a failure depends on the pages around it. */
export interface Gap {
  /** `no_list` is a sound reply that lacks it, `not_found` a 404 or words to that effect, and `refused` any other error. */
  kind: ReportedError['kind'];
  status?: number;
  /** It has null for its list or its cursor, or says in words that there are no results. */
  saysEmpty?: boolean;
  error: CupelError;
}

/** What APIs answer when asked for a page that they do not have. Other statuses are about the caller or the server. */
const NO_SUCH_PAGE = [400, 404, 409, 410, 416, 422, 500];

/** A GraphQL server's way to say 404. */
class NoSuchThing extends CupelError {}

export function isAbsent(error: unknown): boolean {
  return error instanceof NoSuchThing || [404, 410].includes(statusOf(error) ?? 0);
}

export const NOTHING: RecordList = { entries: [], location: [''], isList: true };

/** `expectsList` is for pages after one that had a list. */
export async function askPage({ client, spec, request }: Api, url: URL, expectsList = false): Promise<Page> {
  let reply: Reply;
  try {
    reply = await client.ask(request, url, (answer) => (isFile(spec) ? fileReply(answer, spec) : jsonReply(answer)));
  } catch (error) {
    const status = statusOf(error);
    if (!status || (!NO_SUCH_PAGE.includes(status) && status !== spec.paging?.end_status)) throw error;
    const kind = status === 404 || status === 416 ? 'not_found' : 'refused';
    return { ...NOTHING, url, hints: {}, gap: { kind, status, error: error as CupelError } };
  }
  const recordList = recordListOf(reply, spec);
  refuseGraphqlFailure(request, reply, recordList);
  const reported = reportedErrorIn(reply);
  if (recordList && !isOnlyAnError(recordList, reported) && !(expectsList && isPlaceholder(recordList, reported))) {
    if (reported?.isFatal && recordList.isList && recordList.entries.length > 0 && spec.paging?.kind !== 'none')
      throw new CupelError('source_refused', `The reply of ${shown(reply.url)} may be incomplete. ${quoted(reported)}`);
    // A reply that is one record is no page, whatever its fields are called.
    const isPage = spec.paging || recordList.isList || recordList.entries.length === 0;
    return { ...recordList, url, reply, hints: isPage ? hintsOf(reply, recordList, spec.paging) : {} };
  }
  const lack = recordList ? 'has no records.' : describeLack(reply, spec);
  const says = reported ? quoted(reported) : 'Check `records`.';
  const error = new CupelError('source_refused', `The reply of ${shown(reply.url)} ${lack} ${says}`);
  const hints = hintsOf(reply, NOTHING, spec.paging);
  const hasNext = spec.paging?.next !== undefined && textAt(reply, spec.paging.next) !== undefined;
  const saysEmpty = reported ? reported.kind === 'no_list' : recordList?.entries.length === 0 || hasNext;
  return { ...NOTHING, url, reply, hints, gap: { kind: reported?.kind ?? 'no_list', saysEmpty, error } };
}

/** It is never taken for the end of the pages, and records that come with it may lack fields. */
function refuseGraphqlFailure({ body }: FirstRequest, { url, plain }: Reply, list: RecordList | undefined): void {
  const errors = graphqlErrorsIn(body, plain);
  if (!errors && (list || !isNullAnswer(body, plain))) return;
  const message = `The reply of ${shown(url)} ${errors ? `has errors. ${quoted(errors)}` : 'has null for its data.'}`;
  const isMissing = !errors || (errors.meaning === 'absent' && !list?.entries.length);
  throw new (isMissing ? NoSuchThing : CupelError)('source_refused', message);
}

function quoted({ text }: Pick<ReportedError, 'text'>): string {
  return `It says${excerpt(Buffer.from(text))}.`;
}

function isOnlyAnError({ entries, location }: RecordList, reported: ReportedError | undefined): boolean {
  if (!reported?.isError) return false;
  return entries.length === 0 ? reported.kind !== 'no_list' : location.length === 0 && reported.isAlone;
}

/** Whether null, `{}` or a message is in the place of the list. Some APIs give a list of one as that record. */
function isPlaceholder({ entries, location, isList }: RecordList, reported: ReportedError | undefined): boolean {
  if (location.length === 0 && reported && (reported.isError || reported.isAlone)) return true;
  const value = entries[0]?.value;
  return !isList && (!isRecord(value) || Object.keys(value).length === 0);
}

/** For a reply that is read as one record though it wraps a list: the list's key, and what is said around it. */
export function wrappedList({ reply, isList, location }: Page): [string, Hints] | undefined {
  const record = reply && !isList ? valueAt(reply, location) : undefined;
  if (!reply || !isRecord(record) || 'id' in record) return undefined;
  const [key] = Object.entries(record).find(([, value]) => Array.isArray(value) && isRecord(value[0])) ?? [];
  return key ? [key, hintsOf(reply, { ...NOTHING, location: [...location, key] }, undefined)] : undefined;
}

export function refusal({ request }: Api, problem: string): CupelError {
  return new CupelError('source_refused', `${shown(request.url)} ${problem}`);
}

/** An error that a retry of the run may not meet again. */
export function transientError({ request }: Api, problem: string): CupelError {
  return new CupelError('source_unavailable', `${shown(request.url)} ${problem}`);
}
