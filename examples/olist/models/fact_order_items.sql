SELECT
  items.*,
  'zero_freight' = ANY (items._flags) AS zero_freight,
  orders.customer_id,
  orders.status,
  orders.purchased_at::date AS purchase_date
FROM silver.order_items AS items
JOIN silver.orders ON orders.order_id = items.order_id
