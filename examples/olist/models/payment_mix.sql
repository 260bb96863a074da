SELECT type, count(*) AS payments, sum(value) AS value, avg(installments) AS installments
FROM gold.fact_payments
GROUP BY type
