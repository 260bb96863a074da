// What is done for a source's slot between runs, and after the last.
import { CupelError } from '../../platform/errors.ts';
import type { DatabaseSource } from '../database/dialect.ts';
import { withRoute } from '../database/route.ts';
import type { Client } from './client.ts';
import { withControl } from './connect.ts';
import { type PostgresSource, URL_FORM } from './settings.ts';
import { dropPublication, dropSlot, findSlot } from './slot.ts';
import { hasMoved, logStateOf } from './state.ts';

const UNITS = ['kB', 'MB', 'GB', 'TB'];

function connected<Result>(source: DatabaseSource, use: (client: Client) => Promise<Result>): Promise<Result> {
  return withRoute(source, URL_FORM, (route) => withControl(source, route, use));
}

export async function watchSlot(source: DatabaseSource<PostgresSource>): Promise<string | undefined> {
  const { slot: name } = logStateOf(source.cursor);
  const slot = name && (await connected(source, (client) => findSlot(client, name)));
  if (!slot) return undefined;
  if (!slot.isWhole && slot.confirmed)
    return `Its replication slot ${name} fell so far behind that the server gave it up. The next run reads every table again.`;
  const { max_lag: limit = '1GB' } = source.spec;
  if (!slot.isAtRisk && slot.bytes <= Number.parseInt(limit) * 1024 ** (1 + UNITS.indexOf(limit.slice(-2))))
    return undefined;
  const size = `${Math.ceil(slot.bytes / 2 ** 20).toLocaleString('en-US')} MB`;
  const danger = slot.isAtRisk ? 'the server is about to give it up' : `its max_lag is ${limit}`;
  return `Its replication slot ${name} holds ${size} of log on the server's disk, and ${danger}. Run it more often, or remove it. A transaction that stays open on the server also holds the log.`;
}

export async function cleanUp(source: DatabaseSource): Promise<void> {
  const { slot, ownPublication } = logStateOf(source.cursor);
  if (!slot && !ownPublication) return;
  await connected(source, async (client) => {
    if (hasMoved(source) && !(await findSlot(client, slot)))
      throw new CupelError('source_refused', 'Its url now leads to another database.');
    await dropSlot(client, slot, source.signal);
    await dropPublication(client, ownPublication);
  });
}
