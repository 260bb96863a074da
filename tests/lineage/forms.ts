export const SCHEMA = `
  CREATE TABLE silver.o (id int, cid int, amt numeric, st text, tags text[], doc jsonb);
  CREATE TABLE silver.c (cid int, name text, boss int);
  CREATE TABLE silver.i (id int, price numeric, qty int);
  INSERT INTO silver.o SELECT n, n % 4, n * 1.5, chr(97 + n % 3), ARRAY['a', 't' || n], jsonb_build_object('k', n, 'l', ARRAY[n, 2 * n])
    FROM generate_series(1, 7) n;
  INSERT INTO silver.c SELECT n, chr(96 + n), nullif(n - 1, 0) FROM generate_series(1, 5) n;
  INSERT INTO silver.i SELECT n % 9, n * 0.5, n % 3 FROM generate_series(1, 12) n;
  CREATE TYPE item AS (id int, price numeric, qty int);
  CREATE TYPE person AS (cid int, name text);
  CREATE FUNCTION public.rate(numeric) RETURNS numeric LANGUAGE sql AS 'SELECT $1 * 2';
  CREATE FUNCTION public.split(n int, OUT half int, OUT rest int) LANGUAGE sql AS 'SELECT n / 2, n % 2'`;

/**
 * Queries with what each output depends on, and under `rows` what decides the rows. `=` is a copy, `~` a
 * transformation, `+` an aggregate, and any other role is written before a colon. The tables o, c and i are in silver.
 */
export const FORMS: [sql: string, expected: Record<string, string>][] = [
  [
    "SELECT id, amt * 2 AS twice, 1 AS one FROM o WHERE st = 'a'",
    { id: '=o.id', twice: '~o.amt', one: '', rows: 'filter:o.st' },
  ],
  [
    'SELECT silver.o.id, o.amt::int, -cid, 1::text FROM o',
    { id: '=o.id', amt: '~o.amt', '?column?': '~o.cid', text: '' },
  ],
  ['TABLE c', { cid: '=c.cid', name: '=c.name', boss: '=c.boss' }],
  ['SELECT * FROM c x(a, b)', { a: '=c.cid', b: '=c.name', boss: '=c.boss' }],
  ['SELECT x.name FROM c x(name, cid)', { name: '=c.cid' }],
  ['SELECT b.name FROM c a JOIN c b ON b.cid = a.boss', { name: '=c.name', rows: 'join:c.boss join:c.cid' }],
  ['SELECT price FROM i, c', { price: '=i.price' }],

  ['SELECT cid, name FROM o JOIN c USING (cid)', { cid: '=o.cid', name: '=c.name', rows: 'join:c.cid join:o.cid' }],
  ['SELECT cid FROM o RIGHT JOIN c USING (cid)', { cid: '=c.cid', rows: 'join:c.cid join:o.cid' }],
  [
    'SELECT cid, o.cid AS own FROM o FULL JOIN c USING (cid)',
    { cid: '~c.cid ~o.cid', own: '=o.cid', rows: 'join:c.cid join:o.cid' },
  ],
  [
    'SELECT * FROM (SELECT amt, cid FROM o) x NATURAL LEFT JOIN c',
    { cid: '=o.cid', amt: '=o.amt', name: '=c.name', boss: '=c.boss', rows: 'join:c.cid join:o.cid' },
  ],
  [
    'SELECT j.k, j.price FROM (o JOIN c USING (cid) JOIN i USING (id)) j(a, k)',
    { k: '=o.cid', price: '=i.price', rows: 'join:c.cid join:i.id join:o.cid join:o.id' },
  ],
  ['SELECT u.cid FROM o JOIN c USING (cid) AS u', { cid: '=o.cid', rows: 'join:c.cid join:o.cid' }],
  ['SELECT o.amt FROM o, c JOIN i ON id = cid', { amt: '=o.amt', rows: 'join:c.cid join:i.id' }],

  ['WITH a(x) AS (SELECT amt, st FROM o), b AS (SELECT x AS y FROM a) SELECT * FROM b', { y: '=o.amt' }],
  [
    'WITH c AS (SELECT amt AS name FROM o) SELECT x.name, y.name AS real FROM "c" x, silver.c y',
    { name: '=o.amt', real: '=c.name' },
  ],
  [
    'WITH a AS (SELECT id FROM o) SELECT * FROM (WITH a AS (SELECT id + qty AS id FROM a JOIN i USING (id)) TABLE a) x',
    { id: '~i.qty ~o.id', rows: 'join:i.id join:o.id' },
  ],
  ['WITH unread AS (SELECT * FROM i WHERE qty > 0) SELECT name FROM c', { name: '=c.name' }],
  [
    `WITH RECURSIVE up AS (SELECT cid, name AS a, '' AS b, '' AS d FROM c WHERE boss IS NULL
       UNION ALL SELECT c.cid, 'x', up.a, up.b FROM up JOIN c ON boss = up.cid) SELECT d FROM up`,
    { d: '=c.name', rows: 'filter:c.boss join:c.boss join:c.cid' },
  ],
  [
    `WITH RECURSIVE t AS (WITH a AS (SELECT qty FROM i) (WITH b AS (TABLE a) TABLE b) UNION SELECT qty + 1 FROM t WHERE qty < 5) TABLE t`,
    { qty: '=i.qty ~i.qty', rows: 'filter:i.qty group:i.qty' },
  ],
  [
    'SELECT u.name FROM unnest((SELECT array_agg(x) FROM c x)) u',
    { name: '+c.boss +c.cid +c.name', rows: 'rows:c.boss rows:c.cid rows:c.name' },
  ],
  [
    'SELECT st, b FROM o, jsonb_populate_record(NULL::item, doc) r(a, b)',
    { st: '=o.st', b: '~o.doc', rows: 'rows:o.doc' },
  ],
  [
    'SELECT qty FROM (SELECT r.* FROM o, jsonb_populate_record(NULL::item, doc) r UNION ALL SELECT * FROM i) x',
    { qty: '?', rows: 'rows:o.doc' },
  ],
  ['WITH RECURSIVE a AS (SELECT n FROM b), b AS (SELECT qty AS n FROM i) TABLE a', { n: '=i.qty' }],
  [
    `WITH RECURSIVE t AS (SELECT cid, boss FROM c UNION ALL SELECT c.cid, c.boss FROM t JOIN c ON c.cid = t.boss)
       SEARCH DEPTH FIRST BY boss SET place CYCLE cid SET looped USING path SELECT place::text, looped FROM t`,
    { place: '~c.boss', looped: '~c.cid', rows: 'filter:c.cid join:c.boss join:c.cid' },
  ],

  [
    'SELECT id, amt FROM o UNION ALL SELECT qty, price FROM i WHERE id > 1',
    { id: '=i.qty =o.id', amt: '=i.price =o.amt', rows: 'filter:i.id' },
  ],
  [
    'SELECT id AS n FROM o UNION SELECT qty FROM i ORDER BY n LIMIT 4',
    { n: '=i.qty =o.id', rows: 'group:i.qty group:o.id sort:i.qty sort:o.id' },
  ],
  [
    'SELECT cid FROM c EXCEPT SELECT cid FROM o WHERE amt > 3',
    { cid: '=c.cid', rows: 'filter:c.cid filter:o filter:o.amt filter:o.cid' },
  ],
  [
    'SELECT cid FROM c INTERSECT SELECT qty FROM i',
    { cid: '=c.cid =i.qty', rows: 'filter:c.cid filter:i filter:i.qty' },
  ],
  ['SELECT column2 FROM o, LATERAL (VALUES (1, amt), (2, cid)) v', { column2: '=o.amt =o.cid' }],

  [
    'SELECT st, sum(amt), count(*) FROM o GROUP BY st HAVING max(id) > 2',
    { st: '=o.st', sum: '+o.amt', count: '+o', rows: 'filter:o.id group:o.st' },
  ],
  ['SELECT upper(st) AS u, count(DISTINCT cid) FROM o GROUP BY 1', { u: '~o.st', count: '+o.cid', rows: 'group:o.st' }],
  ['SELECT max(id) AS cid FROM o GROUP BY cid ORDER BY cid', { cid: '+o.id', rows: 'group:o.cid sort:o.id' }],
  [
    'SELECT id % 2 AS odd, grouping(st) FROM o GROUP BY ROLLUP ((odd, st)), CUBE (cid)',
    { odd: '~o.id', grouping: 'group:o.st', rows: 'group:o.cid group:o.id group:o.st' },
  ],
  ["SELECT string_agg(st, ',' ORDER BY id) FILTER (WHERE amt > 2) AS s FROM o", { s: '+o.st filter:o.amt sort:o.id' }],
  ['SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY amt) AS m FROM o', { m: '+o.amt' }],
  ["SELECT sum(CASE WHEN st = 'a' THEN 1 END) AS n FROM o", { n: '+o conditional:o.st' }],
  ['SELECT DISTINCT st FROM o', { st: '=o.st', rows: 'group:o.st' }],
  [
    'SELECT DISTINCT ON (cid) amt FROM o ORDER BY cid, id DESC',
    { amt: '=o.amt', rows: 'group:o.cid sort:o.cid sort:o.id' },
  ],

  [
    'SELECT sum(amt) OVER (PARTITION BY st ORDER BY id) AS s, rank() OVER (ORDER BY cid) FROM o',
    { s: '+o.amt window:o.id window:o.st', rank: 'window:o.cid' },
  ],
  [
    'SELECT lag(amt) OVER b, count(*) OVER (a ORDER BY doc) FROM o WINDOW a AS (PARTITION BY st), b AS (a ORDER BY id), unused AS (ORDER BY cid)',
    { lag: 'window:o.id window:o.st ~o.amt', count: '+o window:o.doc window:o.st' },
  ],
  [
    "SELECT CASE st WHEN 'a' THEN amt ELSE id END AS v, nullif(id, cid), coalesce(st, doc ->> 'k') FROM o",
    { v: 'conditional:o.st ~o.amt ~o.id', nullif: 'conditional:o.cid ~o.id', coalesce: '~o.doc ~o.st' },
  ],
  [
    'SELECT "case", "array", greatest, int4 FROM (SELECT CASE WHEN id > 1 THEN 1 END, ARRAY[cid], greatest(amt, 2), (id + 1)::int FROM o) x',
    { case: 'conditional:o.id', array: '~o.cid', greatest: '~o.amt', int4: '~o.id' },
  ],
  [
    'SELECT tags[cid], st COLLATE "C", amt BETWEEN id AND 5 AS b FROM o',
    { tags: 'conditional:o.cid ~o.tags', st: '=o.st', b: '~o.amt ~o.id' },
  ],

  ['SELECT (SELECT name FROM c WHERE c.cid = o.cid LIMIT 1) FROM o', { name: '=c.name filter:c.cid filter:o.cid' }],
  ['SELECT (SELECT max(id + cid) FROM i) AS m FROM o', { m: '+i.id +o.cid' }],
  [
    'SELECT name FROM c WHERE EXISTS (SELECT * FROM o WHERE o.cid = c.cid)',
    { name: '=c.name', rows: 'filter:c.cid filter:o filter:o.cid' },
  ],
  [
    'SELECT name FROM c WHERE cid NOT IN (SELECT qty FROM i)',
    { name: '=c.name', rows: 'filter:c.cid filter:i filter:i.qty' },
  ],
  [
    'SELECT ARRAY(SELECT price FROM i WHERE id = cid ORDER BY qty) FROM c',
    { array: '+i.price filter:c.cid filter:i.id sort:i.qty' },
  ],
  [
    'SELECT id FROM o ORDER BY amt LIMIT (SELECT max(qty) FROM i)',
    { id: '=o.id', rows: 'filter:i filter:i.qty sort:o.amt' },
  ],
  [
    'SELECT top.* FROM o, LATERAL (SELECT price * amt AS p FROM i WHERE i.id = o.id ORDER BY qty LIMIT 1) top',
    { p: '~i.price ~o.amt', rows: 'filter:i.id filter:o.id sort:i.qty' },
  ],
  ['SELECT (SELECT min(x) FROM i, (SELECT id AS x) inside) AS m FROM o', { m: '+o.id' }],
  ['SELECT (SELECT min(x) FROM i, LATERAL (SELECT id AS x) inside) AS m FROM o', { m: '+i.id' }],

  [
    'SELECT id, tag, ordinality FROM o, unnest(tags) WITH ORDINALITY tag',
    { id: '=o.id', tag: '~o.tags', ordinality: '~o.tags', rows: 'rows:o.tags' },
  ],
  ['SELECT u.* FROM o, unnest(tags, ARRAY[id]) u(a, b)', { a: '~o.tags', b: '~o.id', rows: 'rows:o.id rows:o.tags' }],
  [
    'SELECT (SELECT count(*) FROM unnest(tags) t WHERE t = st) AS n FROM o',
    { n: '+o.tags filter:o.st filter:o.tags rows:o.tags' },
  ],
  ['SELECT id, unnest(tags) FROM o', { id: '=o.id', unnest: '~o.tags', rows: 'rows:o.tags' }],
  ['SELECT e.* FROM o CROSS JOIN jsonb_each(doc) e', { key: '~o.doc', value: '~o.doc', rows: 'rows:o.doc' }],
  [
    "SELECT value, e AS same FROM o LEFT JOIN jsonb_array_elements(doc -> 'l') e ON true",
    { value: '~o.doc', same: '~o.doc', rows: 'rows:o.doc' },
  ],
  ['SELECT r.* FROM o, jsonb_to_record(doc) r(k int, l jsonb)', { k: '~o.doc', l: '~o.doc', rows: 'rows:o.doc' }],
  [
    'SELECT r.* FROM o, ROWS FROM (generate_series(1, cid), jsonb_to_record(doc) AS (k int)) r',
    { generate_series: '~o.cid', k: '~o.doc', rows: 'rows:o.cid rows:o.doc' },
  ],
  [
    'SELECT st, r.* FROM o, jsonb_populate_record(NULL::item, doc) r',
    { st: '=o.st', id: '~o.doc', price: '~o.doc', qty: '~o.doc', rows: 'rows:o.doc' },
  ],
  [
    'SELECT u.* FROM o, unnest(to_tsvector(st || id)) u',
    { lexeme: '~o.id ~o.st', positions: '~o.id ~o.st', weights: '~o.id ~o.st', rows: 'rows:o.id rows:o.st' },
  ],
  ['SELECT (jsonb_each_text(doc)).*, id FROM o', { key: '~o.doc', value: '~o.doc', id: '=o.id', rows: 'rows:o.doc' }],
  [
    "SELECT x.* FROM c, XMLTABLE('/a' PASSING xmlelement(name a, name) COLUMNS t text PATH '.', d int PATH 'b' DEFAULT boss) x",
    { t: '~c.name', d: '~c.boss ~c.name', rows: 'rows:c.name' },
  ],
  ["SELECT d::date FROM generate_series(date '2026-01-01', '2026-01-03', '1 day') d", { d: '' }],
  ['SELECT id FROM i TABLESAMPLE bernoulli (100) REPEATABLE (1)', { id: '=i.id' }],

  [
    'SELECT to_jsonb(x) AS j, (x).name, row(x.*)::text AS r FROM (SELECT name, boss FROM c) x',
    { j: '~c.boss ~c.name', name: '=c.name', r: '~c.boss ~c.name' },
  ],
  ['SELECT (x).* FROM c x', { cid: '=c.cid', name: '=c.name', boss: '=c.boss' }],
  ['SELECT name FROM c name', { name: '=c.name' }],
  ['SELECT "a.b" AS "Giá" FROM (SELECT price AS "a.b", qty AS "A.B" FROM i) x', { Giá: '=i.price' }],

  // What cannot be known is marked with `?`.
  ['SELECT public.rate(amt) FROM o', { rate: '? ~o.amt' }],
  ['SELECT s.* FROM o, public.split(id) s', { half: '? ~o.id', rest: '? ~o.id', rows: '? rows:o.id' }],
  ['SELECT x.to_jsonb AS j FROM (SELECT name FROM c) x', { j: '?' }],
  [
    "SELECT price FROM o, jsonb_populate_record(NULL::item, doc) a, jsonb_populate_record(NULL::person, to_jsonb(o.*) - 'tags') b",
    { price: '?', rows: 'rows:o.amt rows:o.cid rows:o.doc rows:o.id rows:o.st rows:o.tags' },
  ],
  ['SELECT (SELECT id FROM jsonb_populate_record(NULL::item, doc)) AS n FROM o', { n: '? rows:o.doc' }],
];
