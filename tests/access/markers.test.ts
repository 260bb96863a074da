import { execFileSync } from 'node:child_process';
import { expect, it, vi } from 'vitest';
import { DESTINATION_KINDS } from '../../src/destinations/registry.ts';
import { ENGINE_KINDS } from '../../src/engines/registry.ts';
import { SOURCE_KINDS } from '../../src/sources/registry.ts';
import { startCupel } from '../support/cupel.ts';
import { startHttp } from '../support/http-server.ts';
import { KEY } from '../support/process.ts';
import { findProgram } from '../support/programs.ts';
import { afterTest } from '../support/sandbox.ts';
import { call, makeKey, OPERATIONS } from './support.ts';

const PG_DUMP = findProgram('pg_dump');
vi.stubEnv('SNOWFLAKE_DISABLE_PLATFORM_DETECTION', 'true');

// tests/sources and tests/snowflake go deep into single kinds. This takes every kind through every way in and out.
it.skipIf(!PG_DUMP)(
  'shows no secret of any kind of engine, source or destination in a reply, the log or a dump',
  async () => {
    const log = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
    afterTest(() => log.mockRestore());
    const careless = await startHttp(afterTest, ({ url, headers }, response) => {
      response.writeHead(422);
      return { error: { type: 'ECHO', message: `${url.href} ${headers.authorization}` } };
    });
    const cupel = await startCupel({ env: { CUPEL_LOG_LEVEL: 'debug', CUPEL_SECRET_GLOB: 'MARKER-glob' } });
    const { key } = await makeKey(cupel.address, ['admin']);
    const replies: string[] = [];
    const send = async (method, url, body?) => {
      const { text, json } = await call(cupel.address, key, method, url, body);
      replies.push(text);
      return json;
    };

    const { address: endpoint, port } = careless;
    const ssh = { host: '127.0.0.1', port, user: 'etl', password: 'MARKER-ssh' };
    const streams = { a: { glob: '${secret:GLOB}' } };
    const planted = {
      engines: { trino: { url: `https://127.0.0.1:${port}`, user: 'u', password: 'MARKER-trino', catalog: 'lake' } },
      sources: {
        engine: { engine: 'trino', streams: { a: { table: 'lake.raw.a' } } },
        files: { path: '.', streams },
        upload: { streams },
        airtable: { base: 'app00000000000000', token: 'MARKER-airtable', endpoint },
        http: {
          url: `http://etl:MARKER-url@127.0.0.1:${port}/?token=MARKER-query`,
          headers: { 'x-token': 'MARKER-header' },
        },
        s3: {
          bucket: 'exports',
          endpoint,
          access_key_id: 'MARKER-s3-id',
          secret_access_key: 'MARKER-s3',
          session_token: 'MARKER-s3-token',
        },
        postgres: { url: `postgres://etl:MARKER-postgres@127.0.0.1:${port}/db`, ssh },
        mysql: { url: `mysql://etl:MARKER-mysql@127.0.0.1:${port}/db`, ssh },
        sftp: { ssh, path: '/' },
        mongodb: { url: `mongodb://etl:MARKER-mongo@127.0.0.1:${port}/db`, ssh, streams: { a: {} } },
      },
      destinations: {
        snowflake: {
          account: 'a-b',
          user: 'u',
          token: 'MARKER-snowflake',
          warehouse: 'w',
          database: 'd',
          schema: 's',
          deliver: {},
          endpoint,
        },
        webhook: { url: `${endpoint}/MARKER-path`, secret: 'MARKER-signing' },
      },
    };

    for (const [section, kinds] of Object.entries({
      engines: ENGINE_KINDS,
      sources: SOURCE_KINDS,
      destinations: DESTINATION_KINDS,
    })) {
      for (const kind of Object.keys(kinds)) {
        expect(planted[section], 'Plant a marker in the new kind').toHaveProperty(kind);
        const spec = { kind, ...planted[section][kind] };
        // Refused definitions come first, when nothing knows yet that their values are secrets.
        for (const [field, value] of Object.entries<any>(spec).filter((entry) =>
          JSON.stringify(entry).includes('MARKER'),
        )) {
          const text = JSON.stringify(value).replaceAll('MARKER', 'MARKER-refused');
          for (const bad of [[JSON.parse(text)], ` ${text}\n`])
            await send('PUT', `/v1/${section}/${kind}`, { ...spec, [field]: bad, nonsense: 1 });
          const query = 'mutation ($spec: JSON!) { register_source(name: "a", spec: $spec) { spec } }';
          await send('POST', '/graphql', { query, variables: { spec: { ...spec, [field]: ` ${text}`, nonsense: 1 } } });
        }
        expect(await send('PUT', `/v1/${section}/${kind}`, spec)).toMatchObject({ kind });
        await send('POST', `/v1/${section}/${kind}/test`);
        await send('POST', `/v1/${section}/${kind}/discover`);
      }
    }
    await send('PUT', '/v1/secrets/A', { value: ['MARKER-listed'] });
    await send('POST', '/v1/runs?wait=true', { sources: ['airtable', 'http', 'files', 'upload'] });
    const tried = { kind: 'airtable', ...planted.sources.airtable, token: 'MARKER-tried' };
    const preview = { dry_run: true, sources: ['tried'], project: { project: 'draft', sources: { tried } } };
    expect((await send('POST', '/v1/runs?wait=true', preview)).error.message).toContain('Bearer [secret]');
    for (const { path, method } of OPERATIONS)
      if (method === 'GET') await send(method, path.replace('{id}', 'latest').replace(/\{\w+\}/g, 'airtable'));
    await send('POST', '/graphql', {
      query:
        '{ engines { items { spec } } sources { items { spec } } destinations { items { spec } } changes { items { before after } } }',
    });

    expect(careless.requests.map(({ headers }) => headers.authorization)).toEqual(
      expect.arrayContaining(['Bearer MARKER-airtable', 'Bearer MARKER-tried']),
    );
    const logged = log.mock.calls.map(([text]) => String(text));
    const dump = execFileSync(PG_DUMP!, [cupel.url], { encoding: 'utf8' });
    expect([logged.join(), dump]).toEqual([
      expect.stringContaining('"level"'),
      expect.stringContaining('Bearer [secret]'),
    ]);
    const marks = ['MARKER', Buffer.from('MARKER').toString('hex'), btoa('etl:MARKER-url'), key, KEY];
    const lines = [...replies, ...logged, ...dump.split('\n')];
    expect(lines.filter((line) => marks.some((mark) => line.includes(mark)))).toEqual([]);
  },
);
