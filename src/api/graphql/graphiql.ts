import { createReadStream } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { packagePath } from '../../platform/package.ts';
import type { App } from '../app.ts';

const require = createRequire(import.meta.url);
const inPackage = (name: string, file: string) => (): string =>
  path.join(path.dirname(require.resolve(`${name}/package.json`)), file);

const FILES: Record<string, [type: string, locate: () => string]> = {
  '/graphiql': ['text/html', () => packagePath('graphql/graphiql/index.html')],
  '/graphiql/start.js': ['text/javascript', () => packagePath('graphql/graphiql/start.js')],
  '/graphiql/react.js': ['text/javascript', inPackage('react', 'umd/react.production.min.js')],
  '/graphiql/react-dom.js': ['text/javascript', inPackage('react-dom', 'umd/react-dom.production.min.js')],
  '/graphiql/graphiql.js': ['text/javascript', inPackage('graphiql', 'graphiql.min.js')],
  '/graphiql/graphiql.css': ['text/css', inPackage('graphiql', 'graphiql.min.css')],
};
const POLICY = "default-src 'self' data:; script-src 'self'; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'";

/** The GraphiQL of mercurius loads its scripts from a CDN, into the page where the key is typed. This one is local. */
export function addGraphiql(app: App): void {
  for (const [url, [type, locate]] of Object.entries(FILES)) {
    app.get(url, (_request, reply) =>
      reply.type(`${type}; charset=utf-8`).header('content-security-policy', POLICY).send(createReadStream(locate())),
    );
  }
}
