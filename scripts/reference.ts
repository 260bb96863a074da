// Fills in the generated parts of the manual, which stand between <!-- reference: NAME --> and <!-- end -->.
import { execFile } from 'node:child_process';
import { isDeepStrictEqual, promisify } from 'node:util';
import { format } from 'prettier';
import { ModelSpec } from '../src/definitions/model.ts';
import { ScheduleSpec } from '../src/definitions/schedule.ts';
import { TableSpec } from '../src/definitions/table.ts';
import { DESTINATION_KINDS } from '../src/destinations/registry.ts';
import { ENGINE_KINDS } from '../src/engines/registry.ts';
import { groupBy } from '../src/platform/collections.ts';
import { packagePath } from '../src/platform/package.ts';
import { DbtSettings } from '../src/projects/dbt/settings.ts';
import { BackfillRequest } from '../src/runs/schedules/schemas.ts';
import { RunTrigger } from '../src/runs/schemas.ts';
import { SOURCE_KINDS } from '../src/sources/registry.ts';

interface Schema {
  title?: string;
  description?: string;
  type?: string;
  enum?: string[];
  minimum?: number;
  maximum?: number;
  items?: Schema;
  required?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
}

const MARKED = /<!-- reference: (.+?) -->\n[\s\S]*?<!-- end -->/g;

const ROOTS: Record<string, Schema> = {
  ...Object.fromEntries(
    Object.entries({ ...SOURCE_KINDS, ...DESTINATION_KINDS, ...ENGINE_KINDS }).map(([kind, { schema }]) => [
      kind,
      schema,
    ]),
  ),
  table: TableSpec,
  model: ModelSpec,
  schedule: ScheduleSpec,
  backfill: BackfillRequest,
  run: RunTrigger,
  dbt: DbtSettings,
};

/** Sentences that many descriptions share, and the word that the manual has for each. */
const KINDS_OF_TEXT: [RegExp, string][] = [
  [/^A duration, such as [^.]+\. /, 'duration'],
  [/ Best given as \$\{secret:NAME\}\.$/, 'secret'],
  [/^A percentage\. /, 'percentage'],
  [/^A JSONPath\. /, 'JSONPath'],
  [/^A JSONPath, or header:<name>\. /, 'JSONPath or `header:<name>`'],
  [/^A field’s name, with dots if it is nested\. /, 'field path'],
];

/** By a schema's title, a link to where the manual explains it. */
const DESCRIBED_ELSEWHERE: Record<string, string> = {
  SshSettings: 'See the [SSH settings](sftp.md#ssh).',
  Project: 'A project’s definitions, to [preview](previews.md) without applying them.',
  Interval: 'Its `start` and `end`, for sources that read by [interval](schedules.md#intervals).',
};

/**
 * NAME is `commands`, or a key of ROOTS followed by any nested settings, as in `table.columns`. `NAME without OTHER…`
 * leaves out the settings that OTHER has too, or a setting called OTHER.
 */
export async function withReference(page: string): Promise<string> {
  const parts = await Promise.all([...page.matchAll(MARKED)].map(([, name]) => referenceOf(name!)));
  const filled = page.replaceAll(
    MARKED,
    (_, name) => `<!-- reference: ${name} -->\n\n${parts.shift()}\n\n<!-- end -->`,
  );
  return filled === page ? page : format(filled, { parser: 'markdown', embeddedLanguageFormatting: 'off' });
}

async function referenceOf(marker: string): Promise<string> {
  if (marker === 'commands') return commands();
  const [name, , ...others] = marker.split(' ');
  const schema = find(name!);
  if (!schema) throw new Error(`The manual asks for the reference of "${name}", which has no schema.`);
  const isLeftOut = ([key, setting]: [string, Schema]): boolean =>
    key === 'kind' ||
    others.some((other) => other === key || isDeepStrictEqual(find(other)?.properties?.[key], setting));
  const properties = Object.fromEntries(Object.entries(schema.properties!).filter((entry) => !isLeftOut(entry)));
  const byText = groupBy(settingsOf({ ...schema, properties }), ({ text }) => text);
  return [...byText].map(([text, same]) => `- ${same.map((one) => code(one.name)).join(', ')}${text}`).join('\n');
}

function find(path: string): Schema | undefined {
  const [root, ...keys] = path.split('.');
  return keys.reduce((schema, key) => entryOf(schema?.properties?.[key]), ROOTS[root!]);
}

/** For things by name, the schema of each. */
function entryOf(schema: Schema | undefined): Schema | undefined {
  return typeof schema?.additionalProperties === 'object' ? schema.additionalProperties : schema;
}

function settingsOf(schema: Schema, parent?: string): { name: string; text: string }[] {
  return Object.entries(schema.properties!).flatMap(([key, setting]) => {
    const name = parent ? `${parent}.${key}` : key;
    const elsewhere = DESCRIBED_ELSEWHERE[setting.title ?? ''];
    if (setting.properties && !setting.description && !elsewhere) return settingsOf(setting, name);

    const description = elsewhere ?? setting.description ?? setting.items?.description;
    if (!description) throw new Error(`The setting "${name}" needs a description in its schema.`);
    const [shared = '', word] = KINDS_OF_TEXT.find(([pattern]) => pattern.test(description)) ?? [];
    const required = schema.required?.includes(key) && (parent ? `required in ${code(parent)}` : 'required');
    const facts = [word, valuesOf(setting), required].filter(Boolean).join('; ');
    return { name, text: `${facts && ` (${facts})`}: ${asMarkdown(description.replace(shared, ''), setting.enum)}` };
  });
}

function valuesOf({ type, enum: choices, minimum, maximum }: Schema): string | undefined {
  if (choices) return choices.map((choice) => (choice === '\t' ? 'tab' : code(choice))).join(', ');
  if (maximum !== undefined) return `${minimum} to ${maximum}`;
  return { boolean: 'boolean', array: 'list', integer: 'number' }[type ?? ''];
}

/** Sets as code the words with signs that Markdown would swallow, and a choice that starts a sentence. */
function asMarkdown(text: string, choices: string[] = []): string {
  return text
    .replaceAll(/(?<=^|\. |By default )[a-z]+\b/g, (word) => (choices.includes(word) ? code(word) : word))
    .replaceAll(/`[^`]*`|[^\s`]*[<*{$_][^\s`]*?(?=[.,:]?(\s|$))/g, (word) =>
      word.startsWith('`') ? word : code(word),
    );
}

function code(text: string): string {
  return `\`${text}\``;
}

async function commands(): Promise<string> {
  const names = [...(await helpOf()).split('Commands:')[1]!.matchAll(/^ {2}(?!help)(\w+)/gm)].map(([, name]) => name!);
  const sections = await Promise.all(
    names.map(async (name) => {
      const help = await helpOf(name);
      const [, usage, summary] = /^Usage: (.+)\n\n([^]+?)\n\n/.exec(help)!;
      const options = [...help.matchAll(/^ {2}(--.+?) {2,}(.+)/gm)].map(
        ([, flag, text]) => `  - \`${flag}\`: ${sentence(text!)}`,
      );
      return [`- \`${usage!.replace(' [options]', '')}\`: ${sentence(summary!)}`, ...options];
    }),
  );
  return sections.flat().join('\n');
}

async function helpOf(...command: string[]): Promise<string> {
  const args = ['--import', 'tsx', packagePath('src/cli/main.ts'), ...command, '--help'];
  const { stdout } = await promisify(execFile)(process.execPath, args);
  return stdout.replaceAll(/\n {3,}/g, ' ');
}

function sentence(text: string): string {
  return asMarkdown(`${text[0]!.toUpperCase()}${text.slice(1).replaceAll('\n', ' ')}.`);
}
