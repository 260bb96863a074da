// As much of Airtable's formula language as a sync may use. Anything else is refused.

export class BadFormula extends Error {}

interface Subject {
  id: string;
  createdAt: number;
  modifiedAt: number | null;
}
type Term = (record: Subject) => any;

/** Any operand that is an error makes the result one, except in the branch that IF does not take. */
const ERROR = Symbol('error');
const instant = (value) => (value instanceof Date && !Number.isNaN(+value) ? +value : Number.NaN);
const compare = (test) => (_record, a, b) =>
  Number.isNaN(instant(a) + instant(b)) ? ERROR : test(instant(a), instant(b));
const patterns = new Map<string, RegExp>();

let index = { text: '', length: -1, places: new Map<string, number>() };

/** Searching a long text once for each record would hold up the server, which would then misjudge when calls came. */
function placesIn(text: string, length: number) {
  if (index.text !== text || index.length !== length) {
    index = { text, length, places: new Map() };
    for (let at = text.length - length; at >= 0; at--) index.places.set(text.slice(at, at + length), at + 1);
  }
  return index.places;
}

const FUNCTIONS = {
  AND: (_record, ...values) => values.every(Boolean),
  OR: (_record, ...values) => values.some(Boolean),
  NOT: (_record, value) => !value,
  IS_AFTER: compare((a, b) => a > b),
  IS_BEFORE: compare((a, b) => a < b),
  DATETIME_PARSE: (_record, text) => new Date(text),
  CREATED_TIME: (record) => new Date(record.createdAt),
  LAST_MODIFIED_TIME: (record) => (record.modifiedAt === null ? null : new Date(record.modifiedAt)),
  RECORD_ID: (record) => record.id,
  FIND: (_record, part, text) => placesIn(text, part.length).get(part) ?? 0,
  REGEX_MATCH: (_record, text, pattern) =>
    (patterns.get(pattern) ?? patterns.set(pattern, new RegExp(pattern)).get(pattern)!).test(text),
};

/** Whether a record passes the formula. */
export function compileFilter(formula: string): (record: Subject) => boolean {
  const tokens: string[] = formula.match(/'[^']*'|\w+|\S/g) ?? [];
  const take = (expected: string) => {
    if (tokens.shift() !== expected) throw new BadFormula();
  };

  const operand = (): Term => {
    const token = tokens.shift() ?? '';
    if (/^('.*'|\d+)$/s.test(token)) {
      const value = token.startsWith("'") ? token.slice(1, -1) : Number(token);
      return () => value;
    }
    if (token !== 'IF' && !Object.hasOwn(FUNCTIONS, token)) throw new BadFormula();
    const terms: Term[] = [];
    take('(');
    while (tokens[0] !== ')') {
      if (terms.length > 0) take(',');
      terms.push(expression());
    }
    take(')');
    if (token === 'IF') return (record) => terms[terms[0](record) ? 1 : 2](record);
    return (record) => {
      const values = terms.map((term) => term(record));
      return values.includes(ERROR) ? ERROR : FUNCTIONS[token](record, ...values);
    };
  };

  const expression = (): Term => {
    const left = operand();
    if (tokens[0] !== '=') return left;
    take('=');
    const right = operand();
    return (record) => left(record) === right(record);
  };

  const term = expression();
  if (tokens.length > 0) throw new BadFormula();
  return (record) => {
    const value = term(record);
    return value !== ERROR && Boolean(value);
  };
}
