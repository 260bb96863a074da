import { randomBytes } from 'node:crypto';
import path from 'node:path';
import { FILE_FORMAT } from './files.ts';
import type { Load } from './load.ts';
import { DELETED, OWNER, quote, text } from './names.ts';
import { ownerComment, type Target } from './target.ts';

type Columns = Load['columns'];

/** The SQL that takes one load to its target, by way of a temporary table and that table's own stage. */
export class Statements {
  readonly #target: Target;
  readonly #load: Load;
  readonly #id: string;
  /** New each time, as COPY skips the files that it remembers for a table. */
  readonly #staging = quote(`CUPEL_LOAD_${randomBytes(8).toString('hex').toUpperCase()}`);
  /** What each column of the target is set to, from the staged row `s`. */
  readonly #values: (Columns[number] & { value: string })[];

  constructor(target: Target, load: Load, id: string) {
    this.#target = target;
    this.#load = load;
    this.#id = id;
    this.#values = [
      ...load.columns.map(({ name, type }) => ({
        name,
        type,
        value: type === 'VARIANT' ? `PARSE_JSON(s.${quote(name)})` : `s.${quote(name)}`,
      })),
      ...(target.standing === 'adopted' ? [{ name: OWNER, type: 'VARCHAR', value: text(id) }] : []),
    ];
  }

  createStaging(): string {
    const columns = this.#load.columns.map(({ name, type }) => ({ name, type: type === 'VARIANT' ? 'VARCHAR' : type }));
    return `CREATE TEMPORARY TABLE ${this.#staging} (${declare([{ name: DELETED, type: 'BOOLEAN' }, ...columns])})`;
  }

  put(folder: string): string {
    const files = `file://${folder.split(path.sep).join('/')}/*.csv.gz`;
    return `PUT ${text(files)} @%${this.#staging} AUTO_COMPRESS = FALSE SOURCE_COMPRESSION = GZIP`;
  }

  copy(): string {
    return `COPY INTO ${this.#staging} FROM @%${this.#staging} FILE_FORMAT = (${FILE_FORMAT}) ON_ERROR = ABORT_STATEMENT PURGE = TRUE`;
  }

  create(): string {
    return `CREATE TABLE ${this.#target.path} (${declare(this.#values)}) COMMENT = ${text(ownerComment(this.#id))}`;
  }

  /** Nothing if the target has them all. */
  addColumns(): string | undefined {
    const added = this.#values.filter(({ name }) => !this.#target.types.has(name));
    return added.length > 0 ? `ALTER TABLE ${this.#target.path} ADD COLUMN ${declare(added)}` : undefined;
  }

  /** Stages, as deletions, the rows that Cupel once wrote into an adopted table and no longer has. */
  stageLeftovers(): string {
    const key = this.#load.key.map(quote);
    return `INSERT INTO ${this.#staging} (${quote(DELETED)}, ${key.join(', ')})
      SELECT TRUE, ${key.map((name) => `t.${name}`).join(', ')} FROM ${this.#target.path} t
      WHERE t.${quote(OWNER)} = ${text(this.#id)} AND NOT EXISTS (SELECT 1 FROM ${this.#staging} s WHERE ${this.#sameKey()})`;
  }

  merge(): string {
    return `MERGE INTO ${this.#target.path} t USING ${this.#staging} s ON ${this.#sameKey()}
      WHEN MATCHED AND s.${quote(DELETED)} THEN DELETE
      WHEN MATCHED THEN UPDATE SET ${this.#values.map(({ name, value }) => `${quote(name)} = ${value}`).join(', ')}
      WHEN NOT MATCHED AND NOT s.${quote(DELETED)} THEN INSERT (${this.#names()}) VALUES (${this.#outputs()})`;
  }

  overwrite(): string {
    return `INSERT OVERWRITE INTO ${this.#target.path} (${this.#names()}) SELECT ${this.#outputs()} FROM ${this.#staging} s`;
  }

  recreate(): string {
    return `CREATE OR REPLACE TABLE ${this.#target.path} (${declare(this.#values)}) COPY GRANTS
      COMMENT = ${text(ownerComment(this.#id))} AS SELECT ${this.#outputs()} FROM ${this.#staging} s`;
  }

  /** Counts the target's rows that are Cupel's. */
  count(): string {
    const ours = this.#target.standing === 'adopted' ? ` WHERE t.${quote(OWNER)} = ${text(this.#id)}` : '';
    return `SELECT COUNT(*) AS "rows" FROM ${this.#target.path} t${ours}`;
  }

  #sameKey(): string {
    return this.#load.key.map((name) => `t.${quote(name)} = s.${quote(name)}`).join(' AND ');
  }

  #names(): string {
    return this.#values.map(({ name }) => quote(name)).join(', ');
  }

  #outputs(): string {
    return this.#values.map(({ value }) => value).join(', ');
  }
}

function declare(columns: Columns): string {
  return columns.map(({ name, type }) => `${quote(name)} ${type}`).join(', ');
}
