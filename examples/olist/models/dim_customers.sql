SELECT customers.*, place.lat, place.lng
FROM silver.customers
LEFT JOIN gold.dim_geolocation AS place ON place.zip = customers.zip
