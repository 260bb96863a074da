import pg from 'pg';
import { isManaged, type ModelNode } from '../../definitions/nodes.ts';
import type { Session } from '../../platform/connection.ts';
import { CupelError, faultError } from '../../platform/errors.ts';
import { type Mention, replaceFirstParts } from '../../sql/analyze.ts';
import { describeQuery } from '../../sql/describe.ts';
import { positionOfCharacter } from '../../sql/position.ts';
import { enclose, ident, splitName } from '../../sql/quote.ts';
import type { Input } from '../candidate.ts';
import { SERVICE_COLUMNS } from '../publications.ts';

/** The aliases and helper columns of the SQL that checks and publishes a model. */
const RESERVED_NAMES = /^_(change|changed|image|place|side|gone|broken|row|old|new|wanted|parent)$/;
const DESCRIBE = 'SELECT * FROM ';

/** The model's SQL, reading each input wherever its next version is. Candidates keep their names, so only schemas change. */
export function pointAtInputs({ query }: ModelNode, inputs: Map<string, Input>): string {
  const mentions = [...query.relations, ...query.columns.filter(({ parts }) => parts.length > 2)];
  return replaceFirstParts(
    query,
    mentions.flatMap((mention): [Mention, string][] => {
      const node = mention.parts.slice(0, 2).join('.');
      const table = isManaged(mention.parts) ? inputs.get(node)?.table : undefined;
      return table && table !== node ? [[mention, splitName(table).schema]] : [];
    }),
  );
}

/** The names of the columns that `sql` yields. Postgres's objections point into the user's own text. */
export async function outputsOf(
  session: Session,
  node: ModelNode,
  sql: string,
  reveal = (text: string): string => text,
): Promise<string[]> {
  let names: string[];
  try {
    names = await describeQuery(session, `${DESCRIBE}${enclose(sql)} _model`);
  } catch (error) {
    if (!(error instanceof pg.DatabaseError) || !error.position) throw error;
    const before = reveal(
      Array.from(sql)
        .slice(0, Number(error.position) - DESCRIBE.length - 2)
        .join(''),
    );
    const message = reveal([`${error.message}.`, error.hint].filter(Boolean).join(' '));
    throw faultError(
      'sql_error',
      [{ path: `${node.path}.sql`, message, ...positionOfCharacter(before, Infinity) }],
      error,
    );
  }
  const repeated = withoutServiceColumns(names).find((name, index, all) => all.indexOf(name) !== index);
  if (repeated)
    throw new CupelError('sql_error', `${node.path}.sql: Two columns are named "${repeated}". Rename one with AS.`);
  const reserved = names.find((name) => RESERVED_NAMES.test(name));
  if (reserved)
    throw new CupelError(
      'sql_error',
      `${node.path}.sql: Cupel uses the name "${reserved}" itself. Rename the column with AS.`,
    );
  return names;
}

export function withoutServiceColumns(outputs: string[]): string[] {
  return outputs.filter((name) => !SERVICE_COLUMNS.includes(name));
}

/** `sql` without the service columns that `SELECT *` drags along, perhaps from several tables at once. */
export function dataQuery(sql: string, outputs: string[]): string {
  const kept = withoutServiceColumns(outputs);
  if (kept.length === outputs.length) return `${sql}\n`;
  const aliases = outputs.map((name, index) => (SERVICE_COLUMNS.includes(name) ? `_service_${index}` : ident(name)));
  return `SELECT ${kept.map(ident).join(', ')} FROM ${enclose(sql)} _model(${aliases.join(', ')})`;
}
