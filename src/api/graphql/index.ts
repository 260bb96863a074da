import { readFile } from 'node:fs/promises';
import mercurius from 'mercurius';
import { CupelError } from '../../platform/errors.ts';
import { packagePath } from '../../platform/package.ts';
import type { PageRequest } from '../../query/paging.ts';
import { getRun, listRuns } from '../../runs/read.ts';
import type { RunStatus } from '../../runs/schemas.ts';
import type { Service } from '../../runs/service.ts';
import type { App } from '../app.ts';
import { sendProblem } from '../problems.ts';

export async function addGraphql(app: App, service: Service): Promise<void> {
  await app.register(mercurius, {
    schema: await readFile(packagePath('graphql/schema.graphql'), 'utf8'),
    // A refused key or a malformed request is a problem like any other.
    errorHandler: (error, _request, reply) => {
      if (error instanceof CupelError) return void sendProblem(reply, error);
      const { statusCode, response } = mercurius.defaultErrorFormatter(error as never, { reply, app } as never);
      void reply.code(statusCode).send(response);
    },
    resolvers: {
      Query: {
        run: (_root: unknown, { id }: { id: string }) => getRun(service.database.catalog, id),
        runs: (_root: unknown, { status, ...page }: PageRequest & { status?: RunStatus | null }) =>
          listRuns(service.database.catalog, { ...page, status: status ?? undefined }),
      },
    },
  });
}
