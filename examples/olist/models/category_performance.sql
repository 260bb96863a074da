SELECT products.category_english, count(*) AS items, sum(items.price) AS revenue
FROM gold.fact_order_items AS items
JOIN gold.dim_products AS products ON products.product_id = items.product_id
GROUP BY products.category_english
