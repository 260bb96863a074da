-- Recency, frequency and spend in fifths. The id breaks ties, so that the scores are the same on every read.
WITH buyers AS (
  SELECT customers.customer_unique_id, max(orders.purchase_date) AS last_purchase, count(*) AS orders, sum(orders.price) AS spent
  FROM gold.fact_orders AS orders
  JOIN gold.dim_customers AS customers ON customers.customer_id = orders.customer_id
  WHERE orders.status <> ALL ('{canceled,unavailable}')
  GROUP BY customers.customer_unique_id
)
SELECT
  buyers.*,
  ntile(5) OVER (ORDER BY last_purchase, customer_unique_id) AS recency,
  ntile(5) OVER (ORDER BY orders, customer_unique_id) AS frequency,
  ntile(5) OVER (ORDER BY spent, customer_unique_id) AS monetary
FROM buyers
