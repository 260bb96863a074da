-- One point for each zip. The median shrugs off stray points, and those outside Brazil are left out of it.
WITH points AS (
  SELECT zip, city, state, lat::float8, lng::float8, 'outside_brazil' <> ALL (_flags) AS plausible
  FROM silver.geolocation
)
SELECT
  zip,
  percentile_cont(0.5) WITHIN GROUP (ORDER BY lat) FILTER (WHERE plausible) AS lat,
  percentile_cont(0.5) WITHIN GROUP (ORDER BY lng) FILTER (WHERE plausible) AS lng,
  mode() WITHIN GROUP (ORDER BY city) AS city,
  mode() WITHIN GROUP (ORDER BY state) AS state
FROM points
GROUP BY zip
