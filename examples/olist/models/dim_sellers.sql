SELECT sellers.*, place.lat, place.lng
FROM silver.sellers
LEFT JOIN gold.dim_geolocation AS place ON place.zip = sellers.zip
