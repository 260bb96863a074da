# A grain trader's Airtable base. README.md says how to point it at your own.
project: rice

sources:
  rice:
    kind: airtable
    base: appXXXXXXXXXXXXXX
    token: ${secret:AIRTABLE}

# Every other table of the base arrives without being declared, as silver.rice_<table>.
tables:
  movements:
    from: rice.inventory_movements
    columns:
      # A value outside the range is kept as it is, and flagged.
      fat_pct: { range: { min: 0, max: 100 } }
      moisture_pct: { range: { min: 0, max: 100 } }

models:
  quality_by_customer:
    key: customer_id
    sql: |
      SELECT customer._record_id AS customer_id, customer.customer_name, count(*) AS movements,
        round(avg(fat_pct) FILTER (WHERE 'fat_pct_range' <> ALL (movement._flags)), 2) AS fat_pct,
        round(avg(moisture_pct) FILTER (WHERE 'moisture_pct_range' <> ALL (movement._flags)), 2) AS moisture_pct
      FROM silver.movements movement
      JOIN silver.rice_customers customer ON customer._record_id = movement.customer[1]
      GROUP BY 1, 2
