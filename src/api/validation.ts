import type { TSchema } from 'typebox';
import { faultsOf } from '../definitions/validate.ts';
import { faultError } from '../platform/errors.ts';
import type { App } from './app.ts';

/** By default Fastify drops unknown keys and coerces bodies. Requests are judged as cupel.yaml is instead. */
export function useOwnSchemas(app: App): void {
  app.setValidatorCompiler<TSchema>(
    ({ schema, httpPart }) =>
      (value) =>
        judge(schema, httpPart, value),
  );
  app.setSerializerCompiler(() => (value) => JSON.stringify(value));
  const parseJson = app.getDefaultJsonParser('error', 'error');
  app.removeAllContentTypeParsers();
  // Many clients name a content type even when they send nothing.
  app.addContentTypeParser<string>('application/json', { parseAs: 'string' }, (request, body, done) =>
    body === '' ? done(null, undefined) : void parseJson(request, body, done),
  );
}

export function judge(
  schema: TSchema,
  part: string | undefined,
  value: unknown,
): { error: Error } | { value: unknown } {
  const given = value ?? {};
  const faults = faultsOf(schema, given, { coerced: part !== 'body' });
  return faults.length > 0 ? { error: faultError('invalid_request', faults) } : { value: given };
}
