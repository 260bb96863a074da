/** The tables and columns that Postgres records as the dependencies of a query, as a view. */
export async function recordedByPostgres(rows, sql: string): Promise<string[]> {
  await rows(`CREATE TEMP VIEW probe AS SELECT FROM (${sql}\n) query`);
  const found = await rows(
    `SELECT DISTINCT concat_ws('.', relnamespace::regnamespace, relname, attname)
     FROM pg_depend JOIN pg_rewrite ON pg_rewrite.oid = objid AND classid = 'pg_rewrite'::regclass
     JOIN pg_class ON pg_class.oid = refobjid AND refclassid = 'pg_class'::regclass
     LEFT JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
     WHERE ev_class = 'probe'::regclass AND refobjid <> ev_class AND relkind <> 'c'`,
  );
  await rows('DROP VIEW probe');
  return found.flat().toSorted();
}
