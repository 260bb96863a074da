SELECT purchase_date, count(*) AS orders, sum(price) AS revenue, sum(freight_value) AS freight
FROM gold.fact_orders
WHERE status <> ALL ('{canceled,unavailable}')
GROUP BY purchase_date
