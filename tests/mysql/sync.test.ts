import { setTimeout } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { startLink } from '../support/link.ts';
import { hasMariadb } from '../support/mariadb.ts';
import { afterTest, eventually } from '../support/sandbox.ts';
import { commandsOn } from '../support/sources.ts';
import { withMariadb } from './support.ts';

const STAMPED = `CREATE TABLE t (id int PRIMARY KEY, note text, at datetime(6), INDEX (at));
  INSERT INTO t VALUES (1, 'a', '2020-01-01'), (2, 'a', '2020-06-01')`;
const BY_TIME = { streams: { t: { cursor: 'at' } } };

describe.skipIf(!hasMariadb)('a mysql source', () => {
  const sourceWith = withMariadb();

  it('reads every table with its key, whatever they are called, and follows deletes', async () => {
    const source = await sourceWith(`
      CREATE TABLE t (b int, a varchar(9), PRIMARY KEY (a, b)); INSERT INTO t VALUES (1, 'x'), (2, 'x');
      CREATE TABLE \`Order "Lines"?\` (\`a\`\`b"?\` int, code int NOT NULL UNIQUE, hidden int INVISIBLE DEFAULT 3);
      INSERT INTO \`Order "Lines"?\` VALUES (1, 2);
      CREATE TABLE keyless (n int UNIQUE); INSERT INTO keyless VALUES (NULL), (NULL);
      CREATE TABLE versioned (id int PRIMARY KEY) WITH SYSTEM VERSIONING; INSERT INTO versioned VALUES (1), (2);
      DELETE FROM versioned WHERE id = 2; CREATE SEQUENCE numbers; CREATE VIEW recent AS SELECT * FROM t`);
    expect(await source.test()).toMatch(/^MariaDB [\d.]+: 4 tables in full\.$/);
    await source.succeeds();
    const keys = await source.cupel.rows("SELECT name, defaults->'key' FROM cupel.streams WHERE source = $1", [
      source.name,
    ]);
    expect(Object.fromEntries(keys)).toEqual({
      t: ['a', 'b'],
      order_lines: ['code'],
      keyless: null,
      versioned: ['id'],
    });
    const rowsOf = (table: string, columns: string) =>
      source.cupel.rows(`SELECT ${columns} FROM silver.${source.name}_${table}`);
    expect(await rowsOf('order_lines', 'ab, code, hidden')).toEqual([[1, 2, 3]]);
    expect(await rowsOf('keyless', 'n')).toEqual([[null], [null]]);
    expect(await rowsOf('versioned', 'id')).toEqual([[1]]);

    await source.query('DELETE FROM t WHERE b = 1');
    await source.succeeds();
    expect(await source.rows('b')).toEqual([[2]]);
  });

  it('reads a view, and a table of another database, if it is named', async () => {
    const source = await sourceWith(`CREATE DATABASE {name}_2; GRANT SELECT ON {name}_2.* TO {name};
      CREATE TABLE {name}_2.far (id int PRIMARY KEY, secret text); INSERT INTO {name}_2.far VALUES (1, 's');
      CREATE VIEW t AS SELECT id * 2 AS id FROM {name}_2.far`);
    await source.set({ streams: { t: {}, far: { table: `${source.database.name}_2.far`, exclude: ['secret'] } } });
    await source.succeeds();
    expect(await source.rows('id::int')).toEqual([[2]]);
    expect(await source.cupel.types(`silver.${source.name}_far`)).toEqual({ id: 'integer' });
  });

  it('reads all streams from one snapshot while the application writes', async () => {
    const source = await sourceWith(
      `CREATE TABLE t (id int PRIMARY KEY, n int, at timestamp(6) DEFAULT NOW(6) ON UPDATE NOW(6));
       CREATE TABLE u (id int PRIMARY KEY, n int);
       INSERT INTO t (id, n) SELECT seq, 0 FROM seq_1_to_500; INSERT INTO u SELECT seq, 0 FROM seq_1_to_500`,
      { streams: { t: { cursor: 'at' }, u: {} } },
    );
    const stop = new AbortController();
    const writing = (async () => {
      for (let turn = 0; !stop.signal.aborted; turn++) {
        const id = 1 + ((turn * 37) % 500);
        await source.query(`BEGIN; UPDATE t SET n = n + 1 WHERE id = ${id}; UPDATE u SET n = n - 1 WHERE id = ${501 - id};
          ${turn % 5 === 0 ? 'ROLLBACK' : 'COMMIT'}`);
        await setTimeout(2);
      }
    })();
    const sums = new Set<number>();
    for (let run = 0; run < 4; run++) {
      await source.succeeds();
      const [[given]] = await source.rows('sum(n)::int');
      expect(await source.cupel.value(`SELECT -sum(n)::int FROM silver.${source.name}_u`)).toBe(given || 0);
      sums.add(given);
    }
    stop.abort();
    await writing;
    expect(sums.size).toBe(4);
    await source.succeeds();
    expect(await source.rows('id, n')).toEqual(await source.query('SELECT id, n FROM t ORDER BY id'));
  });

  it('takes a new snapshot if a table is rebuilt just after it', async () => {
    const source = await sourceWith('CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)');
    const link = await startLink(afterTest, source.server.port, { roundTripMs: 100 });
    await source.set({ url: source.database.urlAt(`127.0.0.1:${link.port}`) });
    await source.query("SET GLOBAL log_output = 'TABLE', GLOBAL general_log = ON");
    afterTest(() => source.query('SET GLOBAL general_log = OFF'));
    const snapshots = async () =>
      (await source.query("SELECT 1 FROM mysql.general_log WHERE argument LIKE 'START TRANSACTION WITH%'")).length;
    const run = source.succeeds();
    await eventually(snapshots);
    await source.query('TRUNCATE t; INSERT INTO t VALUES (2)');
    await run;
    // On a slow machine Cupel's lock comes first, and the table is rebuilt only after the read.
    expect(await source.rows('id')).toEqual([[await snapshots()]]);
  });

  it('says which tables have no transactions', async () => {
    const source = await sourceWith('CREATE TABLE t (id int) ENGINE = MyISAM; INSERT INTO t VALUES (1)');
    expect((await source.sync()).message).toContain(`outside the snapshot: ${source.database.name}.t.`);
    expect(await source.rows('id')).toEqual([[1]]);
  });

  it('reads by cursor what is recent or has no stamp, and is not led ahead by an odd stamp', async () => {
    const source = await sourceWith(
      `${STAMPED}, (3, 'a', NULL), (4, 'a', 0), (5, 'a', '2999-01-01'), (6, 'a', '2020-11-00')`,
      BY_TIME,
    );
    await source.succeeds({ force: true });
    await source.query(
      `UPDATE t SET note = 'b'; INSERT INTO t VALUES (7, 'b', '2020-05-31 23:30'), (8, 'b', '2020-07-01')`,
    );
    await source.succeeds({ force: true });
    expect((await source.rows('id, note')).map(([, note]) => note).join('')).toBe('abbbbbbb');
  });

  it('waits for a transaction that commits long after its stamp', async () => {
    const source = await sourceWith(`${STAMPED}; GRANT PROCESS ON *.* TO {name}`, BY_TIME);
    await source.succeeds();
    const slow = await source.database.session();
    await slow("BEGIN; INSERT INTO t VALUES (3, 'late', '2020-07-01')");
    await source.query("INSERT INTO t VALUES (4, 'a', '2021-01-01')");
    for (let run = 0; run < 3; run++) await source.succeeds();
    await slow('COMMIT');
    await source.succeeds();
    expect((await source.rows('id')).flat()).toEqual([1, 2, 3, 4]);
    await source.succeeds();
    expect((await source.sync()).read).toBeLessThanOrEqual(1);
  });

  it.each([
    ['the right PROCESS', 'DO 0'],
    ['a replica', 'GRANT PROCESS ON *.* TO {name}; SET GLOBAL read_only = ON'],
  ])('misses no late row under a cursor of numbers, and says that it minds %s', async (reason, statements) => {
    const source = await sourceWith(`${STAMPED}; ${statements}`, { streams: { t: { cursor: 'id' } } });
    afterTest(() => source.query('SET GLOBAL read_only = OFF'));
    const slow = await source.database.session();
    await slow('BEGIN; INSERT INTO t (id) VALUES (3)');
    await source.query('INSERT INTO t (id) VALUES (4)');
    for (let run = 0; run < 3; run++) await source.succeeds();
    await slow('COMMIT');
    const { message } = await source.sync();
    expect((await source.rows('id')).flat()).toEqual([1, 2, 3, 4]);
    expect(message).toContain(reason);
  });

  it.each([
    ['date', "'2020-01-01'", "'0000-00-00'"],
    ["enum('a')", "'a'", "'z'"],
    [
      'varchar(3000) CHARACTER SET latin1',
      "'a'",
      'TO_BASE64(CONCAT(RANDOM_BYTES(1024), RANDOM_BYTES(1024), RANDOM_BYTES(100)))',
    ],
  ])('keeps a row whose key of the type %s cannot be one in silver', async (type, usual, odd) => {
    const source = await sourceWith(
      `CREATE TABLE t (id int, k ${type}, n int, at datetime, PRIMARY KEY (id, k)); INSERT INTO t VALUES (1, ${usual}, 0, '2020-01-01')`,
      BY_TIME,
    );
    const key = () => source.cupel.value("SELECT defaults->'key' FROM cupel.streams WHERE source = $1", [source.name]);
    await source.succeeds();
    await source.query(`INSERT INTO t VALUES (2, ${odd}, 0, '2020-02-01'), (3, ${odd}, 0, '2020-03-01')`);
    expect((await source.sync()).message).toContain('Without a key in silver');
    for (const id of [3, 1, 1]) {
      await source.query(
        `UPDATE t SET n = n + 1, at = '2021-01-01' + INTERVAL ${id === 1 ? 9 : 0} + n DAY WHERE id = ${id}`,
      );
      await source.succeeds();
      expect(await source.rows('id, n')).toEqual(await source.query('SELECT id, n FROM t ORDER BY id'));
    }
    await source.query('DELETE FROM t WHERE id > 1');
    await source.succeeds({ full_refresh: true });
    expect([await source.rows('id'), await key()]).toEqual([[[1]], ['id', 'k']]);
  });

  it('keeps every digit of a cursor of numbers', async () => {
    const [low, high] = ['18446744073709551000', '18446744073709551001'];
    const source = await sourceWith(
      `CREATE TABLE t (id bigint unsigned PRIMARY KEY); INSERT INTO t VALUES (${low} - 1), (${low});
       GRANT PROCESS ON *.* TO {name}`,
      { streams: { t: { cursor: 'id' } } },
    );
    await source.succeeds();
    await source.succeeds();
    await source.query(`INSERT INTO t VALUES (${high})`);
    expect(await source.sync()).toMatchObject({ method: 'incremental', read: 2 });
    expect((await source.rows('id')).flat().slice(1)).toEqual([low, high]);
  });

  it('reads a table whole once it was altered or truncated, and records the drift', async () => {
    const source = await sourceWith(`${STAMPED}; GRANT PROCESS ON *.* TO {name}`, BY_TIME);
    await source.succeeds();
    await source.query('ALTER TABLE t ADD size int DEFAULT 5');
    expect((await source.sync()).message).toContain('its columns or its key changed');
    expect(await source.rows('size')).toEqual([[5], [5]]);
    const drift = "SELECT column_name, change::text FROM audit.drift WHERE table_name = 'bronze.' || $1 || '_t'";
    expect(await source.cupel.rows(drift, [source.name])).toContainEqual(['size', 'added']);
    expect((await source.sync()).message).toBe('1 table by cursor.');
    await source.query("TRUNCATE t; INSERT INTO t VALUES (9, 'a', '2019-01-01', 1)");
    expect((await source.sync()).message).toContain('truncated');
    expect(await source.rows('id')).toEqual([[9]]);
  });

  it('notices a truncated partition of a table with an odd name', async () => {
    const source = await sourceWith(
      `CREATE TABLE \`é-đ 日\` (id int PRIMARY KEY, at datetime) PARTITION BY HASH (id) PARTITIONS 2;
       INSERT INTO \`é-đ 日\` VALUES (1, '2020-01-01'), (2, '2020-01-01'); GRANT PROCESS ON *.* TO {name}`,
      { streams: { t: { table: 'é-đ 日', cursor: 'at' } } },
    );
    await source.succeeds();
    await source.query('ALTER TABLE `é-đ 日` TRUNCATE PARTITION p0');
    await source.succeeds();
    expect(await source.rows('id')).toEqual([[1]]);
  });

  it('works from the command line, and shows its password nowhere', async () => {
    const { database, query } = await sourceWith(STAMPED);
    const command = await commandsOn({ kind: 'mysql', url: database.url });
    expect(await command('doctor')).toEqual([0, expect.stringMatching(/Source s: MariaDB [\d.]+: 1 table in full/)]);
    expect(await command('run')).toEqual([0, expect.stringContaining('silver.s_t')]);
    await query(`ALTER USER ${database.name} IDENTIFIED BY 'other'`);
    const [code, output] = await command('doctor');
    expect([code, output]).toEqual([1, expect.stringContaining('Check the user and the password')]);
    expect(output).not.toContain('MARKER');
  });

  it('refuses a cursor on a table without a key', async () => {
    const source = await sourceWith('CREATE TABLE t (at datetime)', BY_TIME);
    expect(await source.test()).toMatch(/^source_refused: The stream t has no key/);
  });

  it('fails on a revoked right, and keeps its rows', async () => {
    const source = await sourceWith(`${STAMPED}; CREATE TABLE u (id int);
      REVOKE SELECT ON {name}.* FROM {name}; GRANT SELECT ON t TO {name}; GRANT SELECT ON u TO {name}`);
    const { name } = source.database;
    await source.succeeds();
    await source.query(`REVOKE SELECT ON t FROM ${name}`);
    expect((await source.fails()).error.message).toContain(`The user may not read ${name}.t. Grant it SELECT`);
    expect(await source.rows('id')).toEqual([[1], [2]]);
  });

  it('reads with rights on some columns only, and takes no part of a key for the whole', async () => {
    const source = await sourceWith(`CREATE TABLE t (a int, b int, c int, PRIMARY KEY (a, b));
      INSERT INTO t VALUES (1, 1, 1), (1, 2, 2); REVOKE SELECT ON {name}.* FROM {name}; GRANT SELECT (a, c) ON t TO {name}`);
    await source.succeeds();
    expect(await source.rows('c, a')).toEqual([
      [1, 1],
      [2, 1],
    ]);
  });
});
