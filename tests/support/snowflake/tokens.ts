/** An error as Snowflake reports it. */
export class SqlError extends Error {
  code: string;
  sqlState: string;

  constructor(code: string, sqlState: string, message: string) {
    super(message);
    this.code = code;
    this.sqlState = sqlState;
  }
}

export const compilationError = (message: string, code = '001003') =>
  new SqlError(code, '42000', `SQL compilation error:\n${message}`);

const RESERVED = new Set(
  `ALL ALTER AND ANY AS BETWEEN BY CHECK COLUMN CONNECT CREATE CURRENT DELETE DISTINCT DROP ELSE EXISTS FOLLOWING FOR FROM
   GRANT GROUP HAVING ILIKE IN INCREMENT INSERT INTERSECT INTO IS LIKE MINUS NOT NULL OF ON OR ORDER QUALIFY REGEXP REVOKE
   RLIKE ROW ROWS SAMPLE SELECT SET SOME START TABLE TABLESAMPLE THEN TO TRIGGER UNION UNIQUE UPDATE USING VALUES WHEN
   WHENEVER WHERE WITH`.split(/\s+/),
);
const TOKEN =
  /\s*(?:(?<word>[A-Za-z_][\w$]*)|"(?<quoted>(?:[^"]|"")+)"|'(?<text>(?:[^'\\]|\\.|'')*)'|(?<number>-?\d+(?:\.\d+)?)|(?<mark>@%|[(),.=*]))/sy;

/** Reads one statement from left to right. Whatever is not asked for is a syntax error. */
export class Tokens {
  #tokens: { kind: string; value: string }[] = [];
  #at = 0;

  constructor(sql: string) {
    if (Buffer.byteLength(sql) > 2 ** 20) throw compilationError('The statement is longer than 1 MB.');
    const source = sql.trim();
    for (TOKEN.lastIndex = 0; TOKEN.lastIndex < source.length;) {
      const rest = source.slice(TOKEN.lastIndex, TOKEN.lastIndex + 20);
      const match = TOKEN.exec(source);
      if (!match) throw compilationError(`The stand-in does not know this SQL: ${rest}`);
      const [kind, value] = Object.entries(match.groups).find(([, found]) => found !== undefined);
      this.#tokens.push({ kind, value: kind === 'word' ? value.toUpperCase() : value });
    }
  }

  unexpected() {
    return compilationError(
      `The stand-in does not know this SQL: unexpected '${this.#tokens[this.#at]?.value ?? '<EOF>'}'.`,
    );
  }

  /** Takes these keywords and marks, if they come next. */
  accept(phrase: string) {
    const parts = phrase.split(' ');
    const isNext = parts.every((part, index) => {
      const token = this.#tokens[this.#at + index];
      return token?.value === part && (token.kind === 'word' || token.kind === 'mark');
    });
    if (isNext) this.#at += parts.length;
    return isNext;
  }

  expect(phrase: string) {
    if (!this.accept(phrase)) throw this.unexpected();
  }

  has(kind: 'word' | 'quoted' | 'text' | 'number') {
    return this.#tokens[this.#at]?.kind === kind;
  }

  take(kind: 'word' | 'quoted' | 'text' | 'number') {
    if (!this.has(kind)) throw this.unexpected();
    const { value } = this.#tokens[this.#at++];
    if (kind === 'quoted') return value.replaceAll('""', '"');
    return kind === 'text'
      ? value.replace(/\\(.)|''/gs, (_all, escaped = "'") => (escaped === 'n' ? '\n' : escaped))
      : value;
  }

  hasName() {
    return this.has('quoted') || (this.has('word') && !RESERVED.has(this.#tokens[this.#at].value));
  }

  /** A bare name is folded to upper case. A quoted one is not. */
  name() {
    if (!this.hasName()) throw this.unexpected();
    const name = this.take(this.has('quoted') ? 'quoted' : 'word');
    if (name.length > 255) throw compilationError('An identifier is longer than 255 characters.');
    return name;
  }

  list<Item>(item: () => Item, separator = ',') {
    const items = [item()];
    while (this.accept(separator)) items.push(item());
    return items;
  }

  enclosed<Item>(item: () => Item) {
    this.expect('(');
    if (this.accept(')')) return [];
    const items = this.list(item);
    this.expect(')');
    return items;
  }

  /** `NAME = value` pairs over `defaults`, which also says which names there are. */
  options(defaults: Record<string, any>) {
    const options = { ...defaults };
    while (this.has('word')) {
      const name = this.take('word');
      if (!(name in defaults)) throw compilationError(`The stand-in does not know the option ${name}.`);
      this.expect('=');
      if (Array.isArray(defaults[name])) options[name] = this.enclosed(() => this.take('text'));
      else if (typeof defaults[name] === 'object') {
        this.expect('(');
        options[name] = this.options(defaults[name]);
        this.expect(')');
      } else options[name] = this.take((['text', 'number'] as const).find((kind) => this.has(kind)) ?? 'word');
      this.accept(',');
    }
    return options;
  }

  /** Skips to just past a keyword, and returns a way to read what was skipped later. */
  postpone(keyword: string) {
    const start = this.#at;
    while (this.#at < this.#tokens.length && !this.accept(keyword)) this.#at++;
    return <Result>(read: () => Result) => {
      const resume = this.#at;
      this.#at = start;
      const result = read();
      if (resume < this.#tokens.length || this.#at < resume) this.expect(keyword);
      this.#at = resume;
      return result;
    };
  }

  isAtEnd() {
    return this.#at === this.#tokens.length;
  }

  end() {
    if (!this.isAtEnd()) throw this.unexpected();
  }
}
