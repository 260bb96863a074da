SELECT seller_id, count(DISTINCT order_id) AS orders, sum(price) AS revenue
FROM gold.fact_order_items
GROUP BY seller_id
