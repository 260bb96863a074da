import { hash } from 'node:crypto';
import type { FastifyReply } from 'fastify';

/**
 * Tags the reply by `identity`, which is its body or something that decides its body. If a GET shows that the caller
 * already has it, the status becomes 304, and nothing is to be sent.
 */
export function isNotModified(reply: FastifyReply, identity: string): boolean {
  const tag = `"${hash('sha256', identity, 'base64url').slice(0, 27)}"`;
  void reply.header('etag', `W/${tag}`).header('cache-control', 'private, no-cache');
  const { method, headers } = reply.request;
  const isKnown = method !== 'POST' && (headers['if-none-match']?.includes(tag) ?? false);
  if (isKnown) void reply.code(304);
  return isKnown;
}
