import type { IResolvers, MercuriusContext } from 'mercurius';
import Type from 'typebox';
import { pageParameters } from '../../../catalog/paging.ts';
import { getRun, listRuns, waitForRun, watchRun } from '../../../runs/history/read.ts';
import { type Run, RunRequest, RunStatus } from '../../../runs/schemas.ts';
import type { Service } from '../../../runs/service.ts';
import { cancelRun, triggerRun } from '../../../runs/trigger.ts';
import { authorizeRun, readRunFor } from '../../access/policy.ts';
import { checked } from './arguments.ts';

const Listing = Type.Object({ status: Type.Optional(RunStatus), ...pageParameters });
const Trigger = Type.Object({ idempotency_key: Type.Optional(Type.String({ minLength: 1, maxLength: 255 })) });

export function runResolvers(service: Service): IResolvers {
  const read = (id: string): Promise<Run> => getRun(service.database.catalog, id);
  const readFor = ({ reply }: MercuriusContext, id: string, aim?: 'cancel'): Promise<Run> =>
    readRunFor(service, reply.request.caller, id, aim);
  const answer = (id: string, wait: boolean | undefined, { reply }: MercuriusContext): Promise<Run> =>
    wait ? waitForRun(service, id, reply.interrupted()) : read(id);
  return {
    Query: {
      run: (_root, { id }, context) => readFor(context, id),
      runs: (_root, args) => listRuns(service.database.catalog, checked(Listing, args)),
    },
    Mutation: {
      async trigger_run(_root, { request, wait, ...args }, context) {
        const { actor, caller } = context.reply.request;
        const trigger = { actor, idempotencyKey: checked(Trigger, args).idempotency_key };
        const wanted = checked(RunRequest, request);
        authorizeRun(caller, wanted);
        return answer(await triggerRun(service, wanted, trigger), wait, context);
      },
      async cancel_run(_root, args, context) {
        const { id } = await readFor(context, args.id, 'cancel');
        await cancelRun(service, id);
        return answer(id, args.wait, context);
      },
    },
    Subscription: {
      run: {
        subscribe: async (_root, { id }, context) => changesOf(service, (await readFor(context, id)).id),
        resolve: (run: Run) => run,
      },
    },
  };
}

/** A generator handles `return` only at its next yield, which a stalled run never reaches, so this aborts it. */
function changesOf(service: Service, id: string): AsyncIterableIterator<Run> {
  const unsubscribed = new AbortController();
  const changes = distinct(watchRun(service, id, unsubscribed.signal));
  return {
    [Symbol.asyncIterator]() {
      return this;
    },
    next: () => changes.next(),
    return() {
      unsubscribed.abort();
      // The subscriber has gone, so a failure has nobody to go to.
      return changes.return(undefined).catch(() => ({ done: true, value: undefined }));
    },
  };
}

async function* distinct(snapshots: AsyncIterable<Run>): AsyncGenerator<Run> {
  let last = '';
  for await (const run of snapshots) {
    const text = JSON.stringify(run);
    if (text !== last) yield run;
    last = text;
  }
}
