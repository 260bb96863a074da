SELECT order_id, price + freight_value AS due, payment_value AS paid
FROM gold.fact_orders
WHERE payment_mismatch
