import Type, { type Static } from 'typebox';
import { optional, Text, Titled } from '../../definitions/common.ts';
import { Credential } from '../../definitions/secrets.ts';
import { CupelError } from '../../platform/errors.ts';

function Catalog(description: string): Type.TString {
  return Type.String({ pattern: '^[a-z][a-z0-9_-]*$', description });
}

export const TrinoSpec = Titled('TrinoEngine', 'A Trino cluster with an Iceberg catalog.', {
  kind: Type.Literal('trino'),
  url: Text('The coordinator, such as https://trino.example.com.'),
  user: Text('The user that Cupel’s queries run as.'),
  catalog: Catalog('The Iceberg catalog in which Cupel keeps its tables.'),
  ...optional({
    password: Credential('It needs https.'),
    token: Credential('A JWT or an OAuth2 access token, in place of a password.'),
    tls_ca: Text('A private authority’s certificate, as PEM.'),
    postgres_catalog: Catalog('The catalog that reads Cupel’s Postgres, for models that read tables from there.'),
  }),
});
export type TrinoSpec = Static<typeof TrinoSpec>;

export function validate(spec: TrinoSpec): void {
  if (spec.password && spec.token) throw new CupelError('invalid_definition', 'Give a password or a token, not both.');
  if (spec.catalog === spec.postgres_catalog)
    throw new CupelError('invalid_definition', '`catalog` is an Iceberg catalog, so it cannot be `postgres_catalog`.');
  if (!spec.url.includes('${secret:')) originOf(spec);
}

export function originOf({ url, password, token }: TrinoSpec): URL {
  const origin = URL.parse(url);
  if (!origin || !/^https?:$/.test(origin.protocol) || origin.href !== `${origin.origin}/`) {
    throw new CupelError(
      'invalid_definition',
      '`url` must be like https://trino.example.com:8443, with no user, password or path.',
    );
  }
  if ((password || token) && origin.protocol !== 'https:')
    throw new CupelError('invalid_definition', 'A password or token is sent only over TLS. Use an https `url`.');
  return origin;
}
