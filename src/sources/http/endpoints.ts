// The streams of a source, and how they descend from one another.
import { CupelError } from '../../platform/errors.ts';
import { suggestion } from '../../platform/wording.ts';
import type { Endpoint, HttpSource, HttpStream } from './schema.ts';
import { placeholdersIn } from './templates.ts';

export interface StreamNode {
  name: string;
  spec: Endpoint;
  parent: StreamNode | undefined;
  children: StreamNode[];
}

/** Parents come before their children. A source without `streams` has one, called `source`. */
export function streamsOf(source: string, { streams, ...shared }: HttpSource): StreamNode[] {
  if (!streams) return [{ name: source, spec: shared, parent: undefined, children: [] }];
  const nodes = new Map<string, StreamNode>();
  const visit = (name: string, below: string[]): StreamNode => {
    if (nodes.has(name)) return nodes.get(name)!;
    const own = streams[name]!;
    if (below.includes(name)) throw new CupelError('invalid_definition', `The stream ${name} is its own ancestor.`);
    if (own.parent && !Object.hasOwn(streams, own.parent)) {
      const hint = suggestion(own.parent, Object.keys(streams));
      throw new CupelError('invalid_definition', `The parent of ${name}, "${own.parent}", is no stream. ${hint}`);
    }
    const parent = own.parent ? visit(own.parent, [...below, name]) : undefined;
    const node: StreamNode = { name, spec: endpointOf(shared, own, parent?.spec), parent, children: [] };
    parent?.children.push(node);
    nodes.set(name, node);
    return node;
  };
  for (const name of Object.keys(streams)) visit(name, []);
  return [...nodes.values()];
}

function endpointOf(shared: Endpoint, own: HttpStream, parent: Endpoint | undefined): Endpoint {
  return {
    ...shared,
    // The source's way to find records is for the streams of its own format.
    ...(isFile({ ...shared, ...own }) !== isFile(shared) && {
      records: undefined,
      layout: undefined,
      header_row: undefined,
    }),
    ...own,
    query: { ...shared.query, ...own.query },
    headers: { ...shared.headers, ...own.headers },
    body: own.body ?? (own.method === 'GET' ? undefined : shared.body),
    // A child is asked with the item that its parent's record came from.
    ...(parent && { for_each: parent.for_each }),
  };
}

/** The stream, its parent, and so on. */
export function ancestryOf(stream: StreamNode): StreamNode[] {
  return stream.parent ? [stream, ...ancestryOf(stream.parent)] : [stream];
}

/** The stream and all that descend from it. */
export function familyOf(stream: StreamNode): StreamNode[] {
  return [stream, ...stream.children.flatMap(familyOf)];
}

/** The children of an interval's records belong to that interval too. */
export function isByInterval(stream: StreamNode): boolean {
  return ancestryOf(stream).some(({ spec }) => placeholdersIn(spec, 'interval').length > 0);
}

export function isByCursor(stream: StreamNode): boolean {
  return ancestryOf(stream).some(({ spec }) => spec.cursor);
}

export function isFile({ format = 'json' }: Endpoint): boolean {
  return format !== 'json';
}

export function isLoneFile(spec: Endpoint): boolean {
  return isFile(spec) && (spec.paging?.kind ?? 'none') === 'none';
}
