SELECT
  customers.state,
  count(*) AS delivered,
  count(*) FILTER (WHERE orders.late) AS late,
  avg(extract(epoch FROM orders.delivered_at - orders.purchased_at) / 86400) AS days
FROM gold.fact_orders AS orders
JOIN gold.dim_customers AS customers ON customers.customer_id = orders.customer_id
WHERE orders.delivered_at IS NOT NULL
GROUP BY customers.state
