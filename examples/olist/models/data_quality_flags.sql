SELECT flag, rows
FROM (
  VALUES
    ('delivery_anomaly', (SELECT count(*) FROM gold.fact_orders WHERE delivery_anomaly)),
    ('payment_mismatch', (SELECT count(*) FROM gold.fact_orders WHERE payment_mismatch)),
    ('uncategorized', (SELECT count(*) FROM gold.dim_products WHERE uncategorized)),
    ('outside_brazil', (SELECT count(*) FROM silver.geolocation WHERE 'outside_brazil' = ANY (_flags))),
    ('zero_freight', (SELECT count(*) FROM gold.fact_order_items WHERE zero_freight)),
    ('zero_payment', (SELECT count(*) FROM gold.fact_payments WHERE zero_payment))
) AS counts (flag, rows)
