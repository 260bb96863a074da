import { describe, expect, it } from 'vitest';
import { doubtEngines } from '../../src/catalog/publications.ts';
import { stepOf } from '../support/cupel.ts';
import { cluster, lake, web } from './support.ts';

const NEGATIVE = 'rules: { negative: { when: v < 0, then: quarantine } }';

async function start(stream: string, table: string, source: string) {
  const cupel = await lake();
  await cupel.trino(`CREATE TABLE iceberg.raw.t ${source}`);
  await cupel.define(web(stream, table));
  await cupel.succeeds();
  const change = async (...statements: string[]) => {
    for (const statement of statements) await cupel.trino(statement.replace(' t ', ' iceberg.raw.t '));
  };
  const shown = async (columns: string, view = 'silver.t') =>
    (await cupel.trino(`SELECT ${columns} FROM iceberg.${view}`))
      .map((row) => row.join(':'))
      .toSorted()
      .join(' ');
  return { ...cupel, change, shown };
}

describe.skipIf(!cluster)('the rows that a table on an engine has gathered', () => {
  it('outlive a rollback of their repeats, late rows and corrections', async () => {
    const { succeeds, change, shown, rollBack } = await start(
      'mode: append, cursor: day',
      '',
      '(k, day) AS VALUES (1, 1), (2, 2), (3, 3)',
    );
    await change('INSERT INTO t VALUES (3, 3)');
    await rollBack((await succeeds()).id);
    expect(await shown('k')).toBe('1 2 3');

    await change('DELETE FROM t WHERE day = 1');
    await succeeds({ force: true });
    await change('INSERT INTO t VALUES (8, 1), (9, 0)', 'UPDATE t SET k = 7 WHERE day = 2');
    expect(stepOf(await succeeds(), 'silver.t').method).toBe('full');
    expect(await shown('k')).toBe('1 3 3 7 8 9');
  });

  it('lose only to a later, valid row, and follow a change of definition', async () => {
    const { succeeds, change, shown, define } = await start(
      'mode: merge, cursor: day',
      `key: k, ${NEGATIVE}`,
      `AS SELECT *, CAST(ROW(v) AS row(a int)) AS more FROM (VALUES ('a', 1, 'x', 2), ('b', 2, 'y', 2), ('c', -3, 'z', 3), ('d', 4, 'w', 2)) t(k, v, mail, day)`,
    );
    await change(`UPDATE t SET v = -v, day = 3 WHERE k IN ('b', 'c')`);
    expect(stepOf(await succeeds(), 'silver.t').method).toBe('incremental');
    expect(await shown('k, v', 'quarantine.silver_t')).toBe('b:-2');

    await change(
      `UPDATE t SET v = 0, day = 1 WHERE k = 'a'`,
      'ALTER TABLE t ADD COLUMN more.b int',
      `DELETE FROM t WHERE k = 'd'`,
    );
    const columns = 'amount: { from: v }, mail: { drop: true }, masked: { from: mail, using: upper(value) }';
    await define(
      web('mode: merge, cursor: day', `key: k, ${NEGATIVE.replace('v <', 'amount <')}, columns: { ${columns} }`),
    );
    await succeeds();
    expect(await shown('k, amount, masked, more.a')).toBe('a:1:X:1 b:2:Y:2 c:3:Z:-3 d:4:W:4');
  });

  it('outlive a restore, in a table of their own, and go by the engine’s name in OpenLineage', async () => {
    const { succeeds, change, shown, service, client } = await start('mode: merge', 'key: k', '(k) AS VALUES 1, 2');
    await change('DELETE FROM t WHERE k = 1');
    await doubtEngines(service.database.pool);
    const run = await succeeds();
    expect(stepOf(run, 'silver.t').rows).toMatchObject({ inserted: 2 });
    expect(await shown('k')).toBe('1 2');
    const { data } = await client.GET('/v1/runs/{id}/openlineage', { params: { path: { id: run.id } } });
    expect(data.items.flatMap(({ outputs = [] }) => outputs)[0]).toMatchObject({
      namespace: cluster.url.replace('http', 'trino'),
      name: 'iceberg.silver.t',
    });
  });

  it('never show a dropped column that is misspelt or renamed', async () => {
    const { blocks, change, define } = await start('', 'columns: { ssn: { drop: true } }', '(k, ssn) AS VALUES (1, 2)');
    await change('ALTER TABLE t RENAME COLUMN ssn TO social');
    expect((await blocks({ full_refresh: true })).error.message).toContain('may now be called social');
    await define(web('', 'columns: { socail: { drop: true } }'));
    expect((await blocks()).error.message).toContain('has never had it');
  });
});
