-- Every category in use, translated where a translation exists.
WITH in_use AS (
  SELECT coalesce(category, 'unknown') AS category FROM silver.products GROUP BY 1
)
SELECT in_use.category, coalesce(translation.english, in_use.category) AS english
FROM in_use
LEFT JOIN silver.category_translation AS translation ON translation.category = in_use.category
