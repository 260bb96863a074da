SELECT
  reviews.review_id,
  reviews.order_id,
  reviews.score,
  reviews.created_at,
  reviews.answered_at,
  reviews.message IS NOT NULL AS has_message,
  orders.customer_id,
  orders.purchased_at::date AS purchase_date
FROM silver.reviews
JOIN silver.orders ON orders.order_id = reviews.order_id
