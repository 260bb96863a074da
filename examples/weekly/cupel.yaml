# Three weekly pipelines that end in Snowflake. README.md says what to fill in.
project: weekly

sources:
  weather:
    kind: http
    url: https://archive-api.open-meteo.com/v1/archive
    for_each:
      - { city: Atlanta, lat: 33.75, lon: -84.39 }
      - { city: Boston, lat: 42.36, lon: -71.06 }
      - { city: Chicago, lat: 41.88, lon: -87.63 }
      - { city: Denver, lat: 39.74, lon: -104.98 }
      - { city: Houston, lat: 29.76, lon: -95.37 }
      - { city: Los Angeles, lat: 34.05, lon: -118.24 }
      - { city: Miami, lat: 25.76, lon: -80.19 }
      - { city: New York, lat: 40.71, lon: -74.01 }
      - { city: Phoenix, lat: 33.45, lon: -112.07 }
      - { city: Seattle, lat: 47.61, lon: -122.33 }
    query:
      latitude: '{{item.lat}}'
      longitude: '{{item.lon}}'
      daily: temperature_2m_max,temperature_2m_min,precipitation_sum
      # A named zone would apply today's offset to every date, so a backfill in summer would change winter's values.
      timezone: GMT
      start_date: '{{interval.start_date}}'
      end_date: '{{interval.last_date}}'
    records: $.daily
    layout: columns
    mode: merge
    lookback: 7d # the archive runs about five days behind, and revises its latest values
    rate_limit: 600/m

  stocks:
    kind: mongodb
    url: ${secret:MONGO_URL}
    ssh:
      { host: bastion.example.com, user: etl, private_key: '${secret:SSH_KEY}', host_key: '${secret:BASTION_HOST_KEY}' }
    streams:
      prices: { collection: prices, interval_field: date, mode: merge }

  drop:
    kind: sftp
    ssh: { host: sftp.example.com, user: etl, private_key: '${secret:SSH_KEY}', host_key: '${secret:SFTP_HOST_KEY}' }
    path: /outbox
    folder: { date_format: YYYY-MM-DD, pick: newest }
    streams:
      sales: { glob: '*.csv', mode: append }

tables:
  weather:
    from: weather
    key: [city, day]
    columns:
      day: { from: time, type: date }
      temperature_2m_max: { type: numeric, range: { min: -60, max: 60 } }
      temperature_2m_min: { type: numeric, range: { min: -60, max: 60 } }
      precipitation_sum: { type: numeric, range: { min: 0 } }
  stock_prices:
    from: stocks.prices
    key: [symbol, date]
    columns:
      close: { type: numeric, required: true, range: { min: 0 } }
  sales:
    from: drop.sales
    key: sale_id
    columns:
      amount: { type: numeric, required: true }

destinations:
  analytics:
    kind: snowflake
    account: myorg-myaccount
    user: LOADER
    private_key: ${secret:SNOWFLAKE_KEY}
    warehouse: LOAD_WH
    database: ANALYTICS
    schema: RAW
    deliver: { WEATHER: silver.weather, STOCK_DATA: silver.stock_prices, SALES: silver.sales }

schedules:
  weekly: { cron: '0 19 * * 0', timezone: UTC, start: 2025-10-26, catchup: true, sources: [weather, stocks, drop] }
