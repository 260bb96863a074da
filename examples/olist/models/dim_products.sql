SELECT
  products.product_id,
  dim_category.category,
  dim_category.english AS category_english,
  products.photos,
  products.weight_g,
  products.length_cm * products.height_cm * products.width_cm AS volume_cm3,
  'uncategorized' = ANY (products._flags) AS uncategorized
FROM silver.products
JOIN gold.dim_category ON dim_category.category = coalesce(products.category, 'unknown')
