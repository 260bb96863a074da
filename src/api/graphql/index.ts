import mercurius from 'mercurius';
import type { Service } from '../../runs/service.ts';
import type { App } from '../app.ts';
import { sendProblem } from '../problems.ts';
import { formatErrors, refusalsIn } from './errors.ts';
import { readFixedSchema, RESOLVER_MODULES } from './schema.ts';

export async function addGraphql(app: App, service: Service): Promise<void> {
  await app.register(mercurius, {
    schema: await readFixedSchema(),
    subscription: true,
    errorFormatter: ({ data, errors }) => ({
      statusCode: 200,
      response: { data: data ?? null, errors: formatErrors(errors, app.log) },
    }),
    // A refused key or a malformed request is a problem like any other.
    errorHandler: (error, _request, reply) => {
      const refusals = refusalsIn(error);
      if (!refusals) return void sendProblem(reply, error);
      void reply.code(error.statusCode ?? 400).send({ errors: formatErrors(refusals, reply.log) });
    },
  });
  for (const resolversOf of RESOLVER_MODULES) app.graphql.defineResolvers(resolversOf(service));
}
