# yaml-language-server: $schema=../../cupel.schema.json
engines:
  lake: { kind: trino, url: 'http://trino:8080', user: cupel, catalog: iceberg, postgres_catalog: warehouse }

sources:
  sales:
    kind: engine
    engine: lake
    streams:
      orders: { table: tpch.sf1.orders, mode: merge, cursor: orderdate }
  plans: { kind: files, path: priorities.csv }

tables:
  # In Postgres.
  priorities: { from: plans.priorities, key: priority }
  # On Trino, as its source is.
  orders:
    from: sales.orders
    key: orderkey
    columns:
      totalprice: { type: 'numeric(12,2)' }
      comment: { drop: true }
    references:
      orderpriority: { table: priorities, then: block }
    rules:
      very_large: { when: totalprice > 450000 }

models:
  # On Trino, reading a table from each side.
  sales_by_month:
    engine: lake
    key: [month, team]
    conserves: { total: silver.orders.totalprice }
    sql: |
      SELECT date_trunc('month', orderdate) AS month, team, count(*) AS orders, sum(totalprice) AS total
      FROM silver.orders JOIN silver.priorities ON priority = orderpriority
      GROUP BY 1, 2
  # In Postgres again, where the data API serves it.
  sales_by_year:
    key: [year, team]
    sql: |
      SELECT extract(year FROM month)::integer AS year, team, sum(orders) AS orders, sum(total) AS total
      FROM gold.sales_by_month
      GROUP BY 1, 2
