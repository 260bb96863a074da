import { type ExecutionResult, GraphQLError, type GraphQLFormattedError } from 'graphql';
import type { FastifyBaseLogger } from 'fastify';
import { publicError } from '../problems.ts';

/** Gives each error the `code` that REST would, and hides what was not foreseen. */
export function formatErrors(errors: ExecutionResult['errors'] = [], log: FastifyBaseLogger): GraphQLFormattedError[] {
  return errors.map((error) => {
    const cause = error.originalError;
    // What GraphQL itself objects to is a fault of the request.
    if (!cause || cause instanceof GraphQLError) return { ...error.toJSON(), extensions: { code: 'invalid_request' } };
    const { code, message, faults } = publicError(cause, log);
    return { ...error.toJSON(), message, extensions: { code, ...(faults.length > 0 && { errors: faults }) } };
  });
}

/** The reasons for which mercurius refused a document before running it, if that is what `thrown` is. */
export function refusalsIn(thrown: Error): GraphQLError[] | undefined {
  if (!('errors' in thrown && 'code' in thrown && String(thrown.code).startsWith('MER_'))) return undefined;
  return (thrown.errors as Error[]).map((error) =>
    error instanceof GraphQLError ? error : new GraphQLError(error.message),
  );
}
