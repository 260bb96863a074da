-- Items, payments and reviews are each reduced to one row per order first. Joined as they are, they multiply.
WITH basket AS (
  SELECT order_id, count(*) AS items, sum(price) AS price, sum(freight_value) AS freight_value
  FROM silver.order_items
  GROUP BY order_id
), paid AS (
  SELECT order_id, sum(value) AS amount FROM silver.payments GROUP BY order_id
), rated AS (
  SELECT order_id, avg(score) AS score FROM silver.reviews GROUP BY order_id
)
SELECT
  orders.*,
  'delivery_anomaly' = ANY (orders._flags) AS delivery_anomaly,
  orders.purchased_at::date AS purchase_date,
  orders.delivered_at > orders.estimated_at AS late,
  coalesce(basket.items, 0) AS items,
  coalesce(basket.price, 0) AS price,
  coalesce(basket.freight_value, 0) AS freight_value,
  coalesce(paid.amount, 0) AS payment_value,
  rated.score AS review_score,
  abs(coalesce(paid.amount, 0) - coalesce(basket.price + basket.freight_value, 0)) > 0.01 AS payment_mismatch
FROM silver.orders
LEFT JOIN basket ON basket.order_id = orders.order_id
LEFT JOIN paid ON paid.order_id = orders.order_id
LEFT JOIN rated ON rated.order_id = orders.order_id
