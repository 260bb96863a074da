import type { Config } from './config.ts';

export interface DatabaseServer {
  url: string;
  /** Known only for the private server. */
  superuserUrl?: string;
  /** Call once this process has closed its connections. */
  release(): Promise<void>;
}

/** The server at DATABASE_URL, or else the private one, started if need be. */
export async function locateDatabase({ databaseUrl, home }: Config): Promise<DatabaseServer> {
  if (databaseUrl) return { url: databaseUrl, release: () => Promise.resolve() };
  const { startPrivatePostgres } = await import('./private-postgres/server.ts');
  return startPrivatePostgres(home);
}
