import { SqlError } from './tokens.ts';
import type { Value } from './values.ts';

/** Snowflake's defaults, under which a backslash escapes, `\N` is NULL, and quotes are ordinary characters. */
export const FILE_FORMAT = {
  TYPE: 'CSV',
  COMPRESSION: 'AUTO',
  FIELD_OPTIONALLY_ENCLOSED_BY: 'NONE',
  ESCAPE_UNENCLOSED_FIELD: '\\',
  NULL_IF: ['\\N'],
  EMPTY_FIELD_AS_NULL: 'TRUE',
  BINARY_FORMAT: 'HEX',
};

export function* readCsv(content: string, format: typeof FILE_FORMAT): Generator<Value[]> {
  const { FIELD_OPTIONALLY_ENCLOSED_BY: quote, ESCAPE_UNENCLOSED_FIELD: escape } = format;
  let row: Value[] = [];
  for (let at = 0; at < content.length || row.length > 0; at++) {
    let field: Value = '';
    if (content[at] === quote) {
      for (;;) {
        const close = content.indexOf(quote, at + 1);
        if (close < 0) throw new SqlError('100068', '22000', 'End of file reached while a field was still enclosed');
        field += content.slice(at + 1, close);
        at = close + 1;
        if (content[at] !== quote) break;
        field += quote;
      }
      if (at < content.length && content[at] !== ',' && content[at] !== '\n')
        throw new SqlError('100065', '22000', `Found character '${content[at]}' instead of field delimiter ','`);
    } else {
      for (; at < content.length && content[at] !== ',' && content[at] !== '\n'; at++) {
        if (content[at] === escape && [',', '\n', escape].includes(content[at + 1])) at++;
        field += content[at];
      }
      if (field === '' && format.EMPTY_FIELD_AS_NULL === 'TRUE') field = null;
    }
    row.push(format.NULL_IF.includes(field) ? null : field);
    if (content[at] !== ',') {
      yield row;
      row = [];
    }
  }
}
