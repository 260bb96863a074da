// Writes the OpenAPI document and the client's types from the routes' schemas. With --check, fails if either is stale.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import openapiTypescript, { astToString, type OpenAPI3 } from 'openapi-typescript';
import { pino } from 'pino';
import { buildApi } from '../src/api/server.ts';
import { packagePath } from '../src/platform/package.ts';
import type { Service } from '../src/runs/service.ts';

// No request is served, so no database is needed.
const app = await buildApi({ logger: pino({ level: 'silent' }) } as Service);
await app.ready();
const document = JSON.stringify(app.swagger(), null, 2);
await app.close();

const types = astToString(await openapiTypescript(JSON.parse(document) as OpenAPI3));
const files = {
  'openapi/openapi.json': `${document}\n`,
  'src/client/generated/schema.ts': `// Generated from openapi/openapi.json by \`npm run generate\`.\n\n${types}`,
};

for (const [file, content] of Object.entries(files)) {
  if (!process.argv.includes('--check')) {
    await mkdir(path.dirname(packagePath(file)), { recursive: true });
    await writeFile(packagePath(file), content);
  } else if ((await readFile(packagePath(file), 'utf8')) !== content) {
    console.error(`${file} is stale. Run \`npm run generate\` and commit the result.`);
    process.exitCode = 1;
  }
}
