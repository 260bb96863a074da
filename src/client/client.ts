import createClient, { type Client } from 'openapi-fetch';
import type { paths } from './generated/schema.ts';

export type { components, paths } from './generated/schema.ts';
export type CupelClient = Client<paths>;

/** A client for the REST API, typed from its OpenAPI document. */
export function cupelClient(baseUrl: string, key: string): CupelClient {
  return createClient<paths>({ baseUrl, headers: { authorization: `Bearer ${key}` } });
}
