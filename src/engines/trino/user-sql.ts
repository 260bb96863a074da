// Finds the tables in a user's SQL for Trino, without the cluster. A grammar would refuse the syntax of later versions,
// so this reads only tokens. Queries run in parentheses and with no default schema: they cannot write, and a table
// that is missed here fails the query.
import { isManaged } from '../../definitions/nodes.ts';
import { FLAGS } from '../../definitions/service-columns.ts';
import { emptySql, type Mention, type UserSql } from '../../sql/analyze.ts';
import { positionOfByte, SqlFault } from '../../sql/position.ts';
import { EMPTY, ident, join, raw, type Sql, sql } from '../../sql/sql.ts';

interface Token {
  /** A keyword, a symbol or an unquoted name, in lower case. Empty for anything in quotes. */
  word: string;
  name: string | undefined;
  start: number;
  end: number;
}

interface Table {
  parts: string[];
  start: number;
  end: number;
  hasAlias: boolean;
  /** Its alias names its columns by their places, as in `silver.orders o (id, total)`. */
  renamesColumns: boolean;
  /** It is the whole query, as in `TABLE silver.orders`. */
  isQuery: boolean;
}

const TOKEN =
  /(\s+|--[^\r\n]*|\/\*.*?\*\/)|('(?:[^']|'')*'|\d\w*(?:\.[\d_]*)?)|"((?:[^"]|"")*)"|([a-z_]\w*)|(\/\*|.)/gis;
const ENDS_FROM = 'where group having order union except intersect select'.split(' ');
const NOT_AN_ALIAS = [...ENDS_FROM, ...'on using join inner left right full cross natural tablesample'.split(' ')];
/** Each can start a clause, or be a name. */
const UNRESERVED = ['window', 'offset', 'limit', 'fetch'];
const STARTS_QUERY = ['select', 'with', 'values', 'table'];
const SET_OPERATIONS = ['union', 'intersect', 'except'];
const CHANGING = /^(now|rand|random|uuid|shuffle|tablesample|localtime(stamp)?|current_(date|time|timestamp))$/;

export function analyzeQuery(given: string): UserSql {
  const all = tokensOf(given);
  const tokens = all.at(-1)?.word === ';' ? all.slice(0, -1) : all;
  const text = given.slice(0, tokens.at(-1)?.end);
  const isQuery = STARTS_QUERY.includes(tokens.find(({ word }) => word !== '(')?.word ?? '');
  if (!isQuery || tokens.some(({ word }) => word === ';'))
    throw faultAt(text, 0, 'A model is exactly one SELECT statement.');
  const ctes = tokens.flatMap(({ name }, index) => (name && namesQuery(tokens, index) ? [name] : []));
  const tables = tablesIn(text, tokens);
  const relations = tables
    .filter(({ parts }) => parts.length > 1 || !ctes.includes(parts[0]!))
    .map(({ parts, start }) => mentionOf(text, parts, start));
  const unknown = relations.find(({ parts }) => parts.length === 2 && !isManaged(parts));
  if (unknown) {
    const message = `Name ${unknown.parts.join('.')} with its catalog. Of Cupel’s Postgres, an engine reads only silver and gold.`;
    throw new SqlFault(message, positionOfByte(text, unknown.offset));
  }
  checkFlags(text, tokens);
  const facts = factsOf(text, tokens);
  if (tables.some(({ renamesColumns }) => renamesColumns)) facts.columns.push({ parts: ['*'], offset: 0 });
  return { ...facts, relations };
}

export function analyzeExpression(text: string): UserSql {
  const tokens = tokensOf(text);
  let depth = 0;
  for (const { word, start } of tokens) {
    depth += Number(word === '(' || word === '[') - Number(word === ')' || word === ']');
    if (word === ';' || (word === ',' && depth === 0))
      throw faultAt(text, start, 'This must be a single SQL expression.');
  }
  if (tokens.length === 0) throw faultAt(text, 0, 'This must be a single SQL expression.');
  const [table] = tablesIn(text, tokens);
  const message = 'An expression reads only its own row. To look at another table, use `references` or a model.';
  if (table) throw faultAt(text, table.start, message);
  return factsOf(text, tokens);
}

export function withInputs(text: string, rowsOf: (id: string) => Sql): Sql {
  const tokens = tokensOf(text);
  const tables = tablesIn(text, tokens).filter(({ parts }) => parts.length === 2 && isManaged(parts));
  // A column such as silver.orders.total must now go by an alias, which no other `orders` in the query may capture.
  const aliases = new Map<string, string>();
  const edits: { start: number; end: number; to: Sql }[] = [];
  for (const index of tokens.keys()) {
    const parts = namesAt(tokens, index).slice(0, 2);
    const id = parts.join('.');
    if (tokens[index + 3]?.word !== '.' || !tables.some((table) => table.parts.join('.') === id)) continue;
    aliases.set(id, isShared(tokens, parts) ? id : parts[1]!);
    edits.push({ start: tokens[index]!.start, end: tokens[index + 2]!.end, to: ident(aliases.get(id)!) });
  }
  for (const { parts, start, end, hasAlias, isQuery } of tables) {
    const id = parts.join('.');
    const alias = isQuery || hasAlias ? EMPTY : sql` ${ident(aliases.get(id) ?? parts[1]!)}`;
    edits.push({ start, end, to: sql`(${rowsOf(id)})${alias}` });
  }
  let at = 0;
  const pieces = edits
    .toSorted((a, b) => a.start - b.start)
    .map(({ start, end, to }) => {
      const before = text.slice(at, start);
      at = end;
      return sql`${raw(before)}${to}`;
    });
  return sql`${join(pieces, '')}${raw(text.slice(at))}\n`;
}

/** Whether a table's name may also stand for another relation: a table in another schema, an alias or a WITH query. */
function isShared(tokens: Token[], [schema, name]: string[]): boolean {
  return tokens.some((token, at) => {
    if (token.name !== name || tokens[at + 1]?.word === '.') return false;
    const before = tokens[at - 1];
    if (before?.word === '.') return tokens[at - 2]?.name !== schema;
    return before?.word === ')' || (before?.name !== undefined && before.word !== 'select');
  });
}

/** Refuses what could reach beyond the parentheses that the text is run in. */
function tokensOf(text: string): Token[] {
  const tokens: Token[] = [];
  const open: number[] = [];
  for (const { 0: whole, 1: blank, 3: quoted, 4: bare, 5: symbol, index: start } of text.matchAll(TOKEN)) {
    if (blank) continue;
    if (symbol && ["'", '"', '/*'].includes(symbol)) throw faultAt(text, start, `This ${symbol} is never closed.`);
    if (symbol === '(') open.push(start);
    if (symbol === ')' && open.pop() === undefined) throw faultAt(text, start, 'This ) closes nothing.');
    const name = (quoted?.replaceAll('""', '"') ?? bare)?.toLowerCase();
    tokens.push({ word: (bare ?? symbol ?? '').toLowerCase(), name, start, end: start + whole.length });
  }
  if (open.length > 0) throw faultAt(text, open[0]!, 'This ( is never closed.');
  return tokens;
}

function tablesIn(text: string, tokens: Token[]): Table[] {
  const tables: Table[] = [];
  /** For each open bracket. A FROM counts only after a SELECT, unlike that of `extract(day FROM at)`. */
  const levels = [{ isQuery: false, isInFrom: false }];
  let expectsTable = false;
  for (const [index, { word, start }] of tokens.entries()) {
    const [level, before, next] = [levels.at(-1)!, tokens[index - 1], tokens[index + 1]];
    const isPlace: boolean = expectsTable;
    expectsTable = false;
    if (before?.word === '.') continue;
    if (word === '(' || word === '[') {
      expectsTable = isPlace;
      levels.push({ isQuery: false, isInFrom: isPlace });
    } else if (word === ')' || word === ']') levels.splice(Math.max(levels.length - 1, 1));
    else if (word === 'table' && next?.word === '(') {
      if (tokens[index + 2]?.word !== 'sequence' || tokens[index + 3]?.word !== '(')
        throw faultAt(text, start, 'Table functions are not allowed, as they can pass SQL through to a database.');
    } else if (STARTS_QUERY.includes(word) && (isPlace || word !== 'with')) {
      Object.assign(level, { isQuery: true, isInFrom: false });
      expectsTable = word === 'table';
    } else if (word === 'from') {
      const isComparison = before?.word === 'distinct' && ['is', 'not'].includes(tokens[index - 2]?.word ?? '');
      if (level.isQuery && !isComparison) level.isInFrom = expectsTable = true;
    } else if (word === 'join' || word === ',') expectsTable = level.isInFrom;
    else if (isPlace && tokens[index]!.name && next?.word !== '(') {
      const parts = namesAt(tokens, index);
      const [last, after, ...rest] = tokens.slice(index + 2 * parts.length - 2, index + 2 * parts.length + 2);
      const hasAlias = after?.name !== undefined && !NOT_AN_ALIAS.includes(after.word) && !startsClause(after, rest[0]);
      const renamesColumns = hasAlias && rest[after.word === 'as' ? 1 : 0]?.word === '(';
      const isQuery = before?.word === 'table';
      tables.push({ parts, start: isQuery ? before.start : start, end: last!.end, hasAlias, renamesColumns, isQuery });
    } else if (ENDS_FROM.includes(word) || isWindowClause(tokens, index)) level.isInFrom = false;
  }
  return tables;
}

/** Whether a word after a table starts a clause such as LIMIT, and so is not the table's alias. */
function startsClause({ word }: Token, next: Token | undefined): boolean {
  return UNRESERVED.includes(word) && next !== undefined && ![...NOT_AN_ALIAS, ',', '(', ')'].includes(next.word);
}

/** Of the clauses that start with an unreserved word, only this one can have a comma. */
function isWindowClause(tokens: Token[], index: number): boolean {
  return tokens[index]!.word === 'window' && tokens[index + 2]?.word === 'as' && tokens[index + 3]?.word === '(';
}

/** The parts of the dotted name that starts at a token. */
function namesAt(tokens: Token[], index: number): string[] {
  const parts: string[] = [];
  for (let at = index; tokens[at]?.name && (at === index) !== (tokens[at - 1]?.word === '.'); at += 2)
    parts.push(tokens[at]!.name!);
  return parts;
}

/** Whether a token is the name of a WITH query: `name AS (`, or `name (columns) AS (`. */
function namesQuery(tokens: Token[], index: number): boolean {
  if (!['with', 'recursive', ','].includes(tokens[index - 1]?.word ?? '')) return false;
  const hasColumns = tokens[index + 1]?.word === '(';
  const last = hasColumns ? tokens.findIndex(({ word }, at) => at > index && word === ')') : index;
  return tokens[last + 1]?.word === 'as' && tokens[last + 2]?.word === '(';
}

function isStar(tokens: Token[], index: number): boolean {
  const [{ word }, before] = [tokens[index]!, tokens[index - 1]?.word ?? ''];
  return word === 'table' || (word === '*' && ['select', 'distinct', 'all', ',', '.'].includes(before));
}

/** Trino cannot hide a column, so once a query names `_flags`, each `*` has it. Refuses where that would show. */
function checkFlags(text: string, tokens: Token[]): void {
  if (!tokens.some(({ name }) => name === FLAGS)) return;
  /** For each open bracket. An operand is a query in brackets that stands in the place of a bare one. */
  const levels = [{ isOperand: true, isInList: false, hasStar: false, comparesRows: false }];
  for (const [index, { word, name, start }] of tokens.entries()) {
    const [level, before, next] = [levels.at(-1)!, tokens[index - 1]?.word ?? '(', tokens[index + 1]?.word ?? ')'];
    if (word === '(' || word === '[') {
      const isOperand = ['(', 'all', 'distinct', ')', ...SET_OPERATIONS].includes(before);
      levels.push({ isOperand, isInList: false, hasStar: false, comparesRows: false });
    } else if ((word === ')' || word === ']') && levels.length > 1) {
      levels.pop();
      levels.at(-1)!.hasStar ||= level.isOperand && level.hasStar;
    } else if (word === 'select' || word === 'from') level.isInList = word === 'select';
    const own = levels.at(-1)!;
    own.hasStar ||= isStar(tokens, index);
    const isAppending = word === 'union' && next === 'all';
    own.comparesRows ||= word === 'select' ? next === 'distinct' : SET_OPERATIONS.includes(word) && !isAppending;
    if (own.hasStar && own.comparesRows)
      throw faultAt(text, start, `Here * would have ${FLAGS} too, and rows be compared by it. Name the columns.`);
    const isOutput = own.isInList && levels.every(({ isOperand }) => isOperand) && [',', 'from', ')'].includes(next);
    if (name === FLAGS && isOutput)
      throw faultAt(text, start, `On an engine, the name ${FLAGS} is Cupel’s. Rename the column with AS.`);
  }
}

/** Any name counts as a column. So does `*`, where it stands for all of them. */
function factsOf(text: string, tokens: Token[]): UserSql {
  const columns = tokens.flatMap(({ name }, index) => {
    const isAll = isStar(tokens, index);
    return isAll || name ? [{ parts: [isAll ? '*' : name!], offset: 0 }] : [];
  });
  const isChanging = ({ word }: Token, index: number): boolean =>
    CHANGING.test(word) && (tokens[index + 1]?.word === '(' || /^(current|local|table)/.test(word));
  return { ...emptySql(text), columns, readsClock: tokens.some(isChanging) };
}

function mentionOf(text: string, parts: string[], start: number): Mention {
  return { parts, offset: Buffer.byteLength(text.slice(0, start)) };
}

function faultAt(text: string, start: number, message: string): SqlFault {
  return new SqlFault(message, positionOfByte(text, mentionOf(text, [], start).offset));
}
