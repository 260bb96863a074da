SELECT
  payments.*,
  'zero_payment' = ANY (payments._flags) AS zero_payment,
  orders.customer_id,
  orders.purchased_at::date AS purchase_date
FROM silver.payments
JOIN silver.orders ON orders.order_id = payments.order_id
