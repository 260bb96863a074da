import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import type { Cupel } from '../support/cupel.ts';
import { findProgram } from '../support/programs.ts';
import { apiAt } from './support.ts';

const psql = findProgram('psql');

/** Declares the data API's tests within the one run of the real data. */
export function olistDataTests(service: () => Cupel) {
  it.skipIf(!psql).each([
    ['category', 'product.category_english', 'category_english'],
    ['month', 'purchase_date.month', `date_trunc('month', purchased_at)::date`],
  ])('gives the revenue by %s that psql does, through GraphQL and CSV', async (_name, path, expression) => {
    const { address, url } = service();
    const sql = `SELECT ${expression} AS key, sum(price) AS revenue
      FROM silver.order_items JOIN silver.orders USING (order_id) JOIN gold.dim_products USING (product_id) GROUP BY 1 ORDER BY 1`;
    const { stdout: expected } = await promisify(execFile)(psql, ['-X', '--csv', '-c', sql, url]);
    const api = apiAt(address);

    const query = { group_by: `key:${path}`, aggregate: 'revenue:sum.price', format: 'csv' };
    expect(await api.text('gold.fact_order_items', query)).toBe(expected);
    const key = path.replace('.', '__');
    const { gold } = await api.graphql(
      `{ gold { groups: fact_order_items_aggregate(group_by: ${key}) { keys { key: ${key} } sum { price } } } }`,
    );
    expect(`key,revenue\n${gold.groups.map(({ keys, sum }) => `${keys.key},${sum.price}\n`).join('')}`).toBe(expected);
    expect(gold.groups.reduce((cents, { sum }) => cents + Math.round(sum.price * 100), 0)).toBe(1_359_164_370);
  });
}
