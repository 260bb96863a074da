// Trino's types, as text.
import { ident } from '../../sql/sql.ts';

export interface TypeSignature {
  rawType: string;
  arguments: (
    | { kind: 'LONG'; value: number }
    | { kind: 'TYPE'; value: TypeSignature }
    | { kind: 'NAMED_TYPE'; value: { fieldName?: { name: string }; typeSignature: TypeSignature } }
  )[];
}

/** A type taken apart. `parts` are the types within an array, a map or a row, and `names` a row's fields. */
export interface ParsedType {
  base: string;
  parts: string[];
  names: (string | undefined)[];
}

/** Unlike the name that Trino gives, this quotes a row's fields, which may be called anything. */
export function typeName({ rawType, arguments: given }: TypeSignature): string {
  if (given.length === 0 || rawType === 'varchar') return rawType;
  const parts = given.map(({ kind, value }) => {
    if (kind === 'LONG') return String(value);
    if (kind === 'TYPE') return typeName(value);
    const type = typeName(value.typeSignature);
    return value.fieldName ? `${ident(value.fieldName.name).inlined()} ${type}` : type;
  });
  // As in timestamp(6) with time zone.
  return rawType.replace(/^\w+/, (word) => `${word}(${parts.join(',')})`);
}

export function parseType(type: string): ParsedType {
  const [, base, inner] = /^(array|map|row)\((.*)\)$/s.exec(type) ?? [];
  if (!base) return { base: type.replace(/\(.*\)/, ''), parts: [], names: [] };
  const fields = [''];
  let depth = 0;
  for (const [token] of inner!.matchAll(/"[^"]*"|./gs)) {
    depth += Number(token === '(') - Number(token === ')');
    if (token === ',' && depth === 0) fields.push('');
    else fields[fields.length - 1] += token;
  }
  const found = fields.map((field) => /^(?:"((?:[^"]|"")*)" )?(.*)$/s.exec(field)!);
  return { base, parts: found.map(([, , own]) => own!), names: found.map(([, name]) => name?.replaceAll('""', '"')) };
}
