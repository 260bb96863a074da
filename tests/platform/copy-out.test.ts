import { text } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import { CopyOut } from '../../src/platform/copy-out.ts';
import { connect } from '../../src/postgres/connection.ts';
import { afterTest, sandbox } from '../support/sandbox.ts';

/** A connection whose replies arrive in pieces of `size` bytes. */
async function connection(size = Infinity) {
  const { url, rows } = await sandbox({ migrated: false });
  await rows(
    `CREATE FUNCTION noisy(n integer) RETURNS integer LANGUAGE plpgsql AS $$ BEGIN RAISE WARNING 'at %', n; RETURN n; END $$`,
  );
  const client = await connect(url);
  afterTest(() => client.end());
  const { stream } = client.connection;
  const emit = stream.emit.bind(stream);
  stream.emit = (event, chunk) => {
    if (event !== 'data') return emit(event, chunk);
    for (let at = 0; at < chunk.length; at += size) emit(event, chunk.subarray(at, at + size));
    return true;
  };
  const copy = (query) => client.query(new CopyOut(`COPY (${query}) TO STDOUT`));
  return { copy, answers: async () => (await client.query('SELECT 1 AS one')).rows[0].one === 1 };
}

it.each([1, 2, 3, 4, 5, 6, 7, 64, Infinity])(
  'gives the rows alone when they arrive %d bytes at a time',
  async (size) => {
    const { copy, answers } = await connection(size);
    const out = copy(`SELECT repeat('d', noisy(n)) FROM generate_series(0, 40) n`);
    expect(await text(out)).toBe(Array.from({ length: 41 }, (_, n) => `${'d'.repeat(n)}\n`).join(''));
    expect(out.rowCount).toBe(41);
    expect(await text(copy('SELECT 1 WHERE false'))).toBe('');
    await expect(text(copy('SELECT 1 / (9 - n) FROM generate_series(1, 9) n'))).rejects.toThrow('division by zero');
    await expect(text(copy('SELECT nothing'))).rejects.toThrow('does not exist');
    expect(await answers()).toBe(true);
  },
);

it('holds little while nobody reads, and frees the connection when it is destroyed', async () => {
  const { copy, answers } = await connection();
  const out = copy(`SELECT repeat('x', 1000) FROM generate_series(1, 50000)`);
  await expect.poll(() => out.readableLength).toBeGreaterThanOrEqual(1 << 20);
  await new Promise((resolve) => setTimeout(resolve, 300));
  expect(out.readableLength).toBeLessThan(2 << 20);
  out.destroy();
  expect(await answers()).toBe(true);
});

it('fails when the connection is lost in the middle', async () => {
  const { copy } = await connection();
  const rows = 'SELECT n < 50000 OR pg_terminate_backend(pg_backend_pid()) FROM generate_series(1, 99999) n';
  await expect(text(copy(rows))).rejects.toThrow('terminating connection');
});
