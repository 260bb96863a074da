SELECT
  days.day::date AS date,
  date_part('year', days.day)::integer AS year,
  date_part('quarter', days.day)::integer AS quarter,
  date_part('month', days.day)::integer AS month,
  date_part('isodow', days.day)::integer AS weekday
FROM generate_series('2016-01-01'::timestamp, '2020-12-31'::timestamp, interval '1 day') AS days (day)
