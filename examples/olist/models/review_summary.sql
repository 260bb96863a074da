SELECT date_trunc('month', purchase_date::timestamp)::date AS month, count(*) AS reviews, avg(score) AS score
FROM gold.fact_reviews
GROUP BY month
