import Type, { type Static } from 'typebox';

const NAME = /^[a-z][a-z0-9_]{0,62}$/;
const COLUMN_NAME = /^[a-z_][a-z0-9_]{0,62}$/;

export const Name = Type.String({
  pattern: NAME.source,
  description: 'A name of lower-case letters, digits and underscores that starts with a letter, up to 63 long.',
});

/** Unlike a new name, this may be one that a source gives, such as _record_id. */
export const ColumnName = Type.String({
  pattern: COLUMN_NAME.source,
  description: 'A column’s name: lower-case letters, digits and underscores.',
});

export function isName(text: string): boolean {
  return NAME.test(text);
}

export function isColumnName(text: string): boolean {
  return COLUMN_NAME.test(text);
}

/** Half-open: `end` is not in it. */
export interface Interval {
  start: Date;
  end: Date;
  /** Its schedule's time zone, which decides where days begin. By default UTC. */
  timezone?: string | undefined;
}

/** An object that refuses keys it does not know. */
export function Closed<Properties extends Type.TProperties>(
  properties: Properties,
  options: Type.TObjectOptions = {},
): Type.TObject<Properties> {
  return Type.Object(properties, { ...options, additionalProperties: false });
}

/** A closed object with a title, which is its name in the OpenAPI document and the generated client. */
export function Titled<Properties extends Type.TProperties>(
  title: string,
  ...rest: [properties: Properties] | [description: string, properties: Properties]
): Type.TObject<Properties> {
  return rest.length === 1 ? Closed(rest[0], { title }) : Closed(rest[1], { title, description: rest[0] });
}

type Optionals<Properties extends Type.TProperties> = { [Key in keyof Properties]: Type.TOptional<Properties[Key]> };

/** Makes each of the properties optional. */
export function optional<Properties extends Type.TProperties>(properties: Properties): Optionals<Properties> {
  const entries = Object.entries(properties).map(([key, schema]) => [key, Type.Optional(schema)]);
  return Object.fromEntries(entries) as Optionals<Properties>;
}

/** An object whose keys are names. */
export function Named<Value extends Type.TSchema>(
  value: Value,
  options: Type.TObjectOptions = {},
): Type.TRecord<'^.*$', Value> {
  // `additionalProperties` rather than TypeBox's `patternProperties`, which OpenAPI tools do not understand.
  const schema = Type.Unsafe({ type: 'object', propertyNames: Name, ...options, additionalProperties: value });
  return schema as unknown as Type.TRecord<'^.*$', Value>;
}

/** An object whose keys are columns. */
export function ByColumn<Value extends Type.TSchema>(value: Value, description: string): Type.TRecord<'^.*$', Value> {
  return Named(value, { description, propertyNames: ColumnName });
}

/** One of a few words. */
export function OneOf<const Words extends string[]>(
  words: readonly [...Words],
  description?: string,
): Type.TEnum<Words> {
  return Type.Enum(words, { type: 'string', ...(description && { description }) });
}

export function Text(description: string): Type.TString {
  return Type.String({ description });
}

export function Flag(description: string): Type.TBoolean {
  return Type.Boolean({ description });
}

export function IntegerBetween(minimum: number, maximum: number, description: string): Type.TInteger {
  return Type.Integer({ minimum, maximum, description });
}

export function OneOrMore<Item extends Type.TSchema>(
  item: Item,
  description: string,
): Type.TUnion<[Item, Type.TArray<Item>]> {
  return Type.Union([item, Type.Array(item, { minItems: 1, uniqueItems: true })], { description });
}

export function Share(description: string): Type.TString {
  return Type.String({ pattern: '^(100|\\d{1,2}(\\.\\d+)?) ?%$', description: `A percentage. ${description}` });
}

export const Mode = OneOf(
  ['replace', 'append', 'merge'],
  'replace (default): mirror what the stream holds now. append: add each load’s rows. merge: upsert by key.',
);
export type Mode = Static<typeof Mode>;

/** What the rest of Cupel needs to know of any source. Each kind adds its own settings. */
export interface SourceSpec extends LoadSettings {
  kind: string;
  streams?: Record<string, LoadSettings>;
}

/** What decides which of a stream's loads count, and in what order. */
export interface LoadSettings {
  mode?: Mode;
  order?: 'name' | 'arrival';
  same_name?: 'corrects' | 'adds';
  date_order?: 'dmy' | 'mdy';
}

export function modeOf(source: SourceSpec, stream: string): Mode {
  return source.streams?.[stream]?.mode ?? source.mode ?? 'replace';
}

export function fractionOf(share: string): number {
  return Number.parseFloat(share) / 100;
}
