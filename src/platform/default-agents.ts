import http from 'node:http';
import https from 'node:https';
import { guardedLookup, refuseForbiddenAddress } from './outbound.ts';

const guarded = new WeakSet<http.Agent>();

/** For a library that takes no agent and follows redirects by itself: judges every socket that Node opens for it. */
export function guardDefaultAgents(): void {
  for (const agent of [http.globalAgent, https.globalAgent]) {
    if (guarded.has(agent)) continue;
    guarded.add(agent);
    const connect = agent.createConnection.bind(agent);
    agent.createConnection = (options, done) => {
      try {
        refuseForbiddenAddress(options.host ?? '');
      } catch (error) {
        return void done?.(error as Error, undefined as never);
      }
      return connect({ ...options, lookup: guardedLookup }, done);
    };
  }
}
