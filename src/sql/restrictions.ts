/** Functions that write, change settings, reach outside the database, or run SQL given as text. */
const FORBIDDEN_FUNCTIONS =
  /^(set_config|current_setting|nextval|setval|lo_.*|loread|lowrite|dblink.*|.*_to_xml.*|ts_stat|ts_rewrite|crosstab\d?|connectby|(brin|gin)_.*|pg_(?!typeof$|sleep$|size_pretty$|column_size$|input_is_valid$).*)$/;
const PRIVATE_SCHEMAS = /^(cupel(_.*)?|pg_.*|information_schema)$/;
/** Postgres calls these stable, which holds within one statement only. */
const CLOCK_FUNCTIONS = ['now', 'statement_timestamp', 'transaction_timestamp'];
const CLOCK_WORDS = /^\s*(now|today|tomorrow|yesterday)\b[\s\d:]*$/i;

export function isForbiddenFunction(name: string): boolean {
  return FORBIDDEN_FUNCTIONS.test(name);
}

export function isPrivateSchema(schema: string): boolean {
  return PRIVATE_SCHEMAS.test(schema);
}

export function isClockFunction(name: string, argumentCount: number): boolean {
  return CLOCK_FUNCTIONS.includes(name) || (name === 'age' && argumentCount === 1);
}

/** Text such as 'today', which Postgres reads as a time. */
export function isClockWord(text: string): boolean {
  return CLOCK_WORDS.test(text);
}
