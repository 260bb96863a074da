import { expect } from 'vitest';
import { KEY } from '../support/process.ts';

export const HEADERS = { 'x-api-key': KEY };

/** Both APIs of the service at `address`. */
export function apiAt(address: string) {
  const post = (query: string, variables?: object) =>
    fetch(`${address}/graphql`, {
      method: 'POST',
      headers: { ...HEADERS, 'content-type': 'application/json' },
      body: JSON.stringify({ query, variables }),
    });
  const get = (table: string, query: string | Record<string, any> = '', headers = {}) =>
    fetch(`${address}/v1/data/${table.replace('.', '/')}?${new URLSearchParams(query)}`, {
      headers: { ...HEADERS, ...headers },
    });
  const text = async (table: string, query?: string | Record<string, any>) => {
    const response = await get(table, query);
    const body = await response.text();
    expect(response.status, body).toBe(200);
    return body;
  };
  return {
    post,
    get,
    text,
    json: async (table: string, query?: string | Record<string, any>) => JSON.parse(await text(table, query)),
    async graphql(query: string, variables?: object) {
      const { data, errors } = await (await post(query, variables)).json();
      expect(errors).toBeUndefined();
      return data;
    },
    /** The first error, as `code: message`. */
    async refusal(query: string, variables?: object) {
      const { errors } = await (await post(query, variables)).json();
      return `${errors?.[0].extensions.code}: ${errors?.[0].message}`;
    },
  };
}

export const STORE_FILES = {
  'products.csv': 'id,category,name\n1,toys,Kite\n2,books,=1+1\n3,,"-2,""x"""\n',
  'orders.csv': `id,product_id,status,price,placed_at
1,1,delivered,0.10,2026-01-31T23:30:00Z
2,1,delivered,0.20,2026-02-01T01:00:00Z
3,2,shipped,12345678901234567.89,2026-02-01T12:00:00Z
4,9,,,
`,
};

export const STORE = `sources: { shop: { kind: files, path: . } }
tables:
  products: { from: shop.products, key: id }
  orders: { from: shop.orders, key: id, references: { product_id: { table: products } } }
`;
