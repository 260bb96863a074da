# A warehouse for the Brazilian E-Commerce Public Dataset by Olist. README.md says where the data comes from.
project: olist

sources:
  olist:
    kind: files
    path: data
    streams:
      customers: { glob: 'olist_customers_dataset.csv{,.gz}' }
      geolocation: { glob: 'olist_geolocation_dataset.csv{,.gz}' }
      order_items: { glob: 'olist_order_items_dataset.csv{,.gz}' }
      payments: { glob: 'olist_order_payments_dataset.csv{,.gz}' }
      reviews: { glob: 'olist_order_reviews_dataset.csv{,.gz}' }
      orders: { glob: 'olist_orders_dataset.csv{,.gz}' }
      products: { glob: 'olist_products_dataset.csv{,.gz}' }
      sellers: { glob: 'olist_sellers_dataset.csv{,.gz}' }
      category_translation: { glob: 'product_category_name_translation.csv{,.gz}' }

tables:
  customers:
    from: olist.customers
    key: customer_id
    columns:
      customer_unique_id: { type: text, required: true }
      zip: { from: customer_zip_code_prefix, type: text, required: true }
      city: { from: customer_city, type: text, using: lower(value) }
      state:
        from: customer_state
        type: text
        using: upper(value)
        accepted:
          &states [
            AC,
            AL,
            AM,
            AP,
            BA,
            CE,
            DF,
            ES,
            GO,
            MA,
            MG,
            MS,
            MT,
            PA,
            PB,
            PE,
            PI,
            PR,
            RJ,
            RN,
            RO,
            RR,
            RS,
            SC,
            SE,
            SP,
            TO,
          ]

  sellers:
    from: olist.sellers
    key: seller_id
    columns:
      zip: { from: seller_zip_code_prefix, type: text, required: true }
      city: { from: seller_city, type: text, using: lower(value) }
      state: { from: seller_state, type: text, using: upper(value), accepted: *states }

  geolocation:
    from: olist.geolocation
    distinct: true
    columns:
      zip: { from: geolocation_zip_code_prefix, type: text, required: true }
      lat: { from: geolocation_lat, type: numeric, using: 'round(value, 7)' }
      lng: { from: geolocation_lng, type: numeric, using: 'round(value, 7)' }
      city: { from: geolocation_city, type: text, using: lower(value) }
      state: { from: geolocation_state, type: text, using: upper(value) }
    rules:
      outside_brazil: { when: lat NOT BETWEEN -34 AND 6 OR lng NOT BETWEEN -74 AND -34, tolerate: 1% }

  category_translation:
    from: olist.category_translation
    key: category
    columns:
      category: { from: product_category_name }
      english: { from: product_category_name_english, required: true, unique: true }

  products:
    from: olist.products
    key: product_id
    columns:
      category: { from: product_category_name, type: text }
      name_length: { from: product_name_lenght, type: integer } # sic
      description_length: { from: product_description_lenght, type: integer }
      photos: { from: product_photos_qty, type: integer }
      weight_g: { from: product_weight_g, type: integer, range: { min: 0 } }
      length_cm: { from: product_length_cm, type: integer }
      height_cm: { from: product_height_cm, type: integer }
      width_cm: { from: product_width_cm, type: integer }
    rules:
      uncategorized: { when: category IS NULL, tolerate: 5% }

  orders:
    from: olist.orders
    key: order_id
    columns:
      customer_id: { type: text, required: true }
      status:
        from: order_status
        required: true
        accepted: [created, approved, invoiced, processing, shipped, delivered, canceled, unavailable]
      # The files give no time zone, and some of these times do not exist in every zone.
      purchased_at: { from: order_purchase_timestamp, type: timestamp, required: true }
      approved_at: { from: order_approved_at, type: timestamp }
      shipped_at: { from: order_delivered_carrier_date, type: timestamp }
      delivered_at: { from: order_delivered_customer_date, type: timestamp }
      estimated_at: { from: order_estimated_delivery_date, type: timestamp }
    references:
      customer_id: { table: customers, then: block }
    rules:
      delivery_anomaly: { when: shipped_at < approved_at OR delivered_at < shipped_at, tolerate: 5% }

  order_items:
    from: olist.order_items
    key: [order_id, order_item_id]
    columns:
      order_item_id: { type: integer }
      product_id: { type: text, required: true }
      seller_id: { type: text, required: true }
      shipping_limit_at: { from: shipping_limit_date, type: timestamp }
      price: { type: numeric, required: true, range: { min: 0 } }
      freight_value: { type: numeric, required: true, range: { min: 0 } }
    references:
      order_id: { table: orders, then: block }
      product_id: { table: products, then: block }
      seller_id: { table: sellers, then: block }
    rules:
      zero_freight: { when: freight_value = 0 }

  payments:
    from: olist.payments
    key: [order_id, sequential]
    columns:
      sequential: { from: payment_sequential, type: integer }
      type: { from: payment_type, accepted: [credit_card, debit_card, boleto, voucher, not_defined] }
      installments: { from: payment_installments, type: integer }
      value: { from: payment_value, type: numeric, required: true, range: { min: 0 } }
    references:
      order_id: { table: orders, then: block }
    rules:
      zero_payment: { when: value = 0 }

  reviews:
    from: olist.reviews
    key: [review_id, order_id] # one review can cover several orders
    columns:
      score: { from: review_score, type: integer, required: true, range: { min: 1, max: 5 } }
      title: { from: review_comment_title, type: text }
      message: { from: review_comment_message, type: text }
      created_at: { from: review_creation_date, type: timestamp }
      answered_at: { from: review_answer_timestamp, type: timestamp }
    references:
      order_id: { table: orders, then: block }

# The SQL is in models/.
models:
  dim_date: { key: date }
  dim_category: { key: category }
  dim_geolocation: { key: zip }
  dim_customers: { key: customer_id }
  dim_sellers: { key: seller_id }
  dim_products: { key: product_id }

  fact_orders:
    key: order_id
    conserves:
      price: silver.order_items.price
      freight_value: silver.order_items.freight_value
      payment_value: silver.payments.value
    references:
      purchase_date: { table: dim_date, tolerate: 0 }
    rules:
      payment_mismatch: { when: payment_mismatch, tolerate: 5% }

  fact_order_items:
    key: [order_id, order_item_id]
    conserves: { price: silver.order_items.price, freight_value: silver.order_items.freight_value }
    references:
      product_id: { table: dim_products, tolerate: 0 }

  fact_payments:
    key: [order_id, sequential]
    conserves: { value: silver.payments.value }

  fact_reviews:
    key: [review_id, order_id]
    conserves: { score: silver.reviews.score }

  sales_daily: { materialize: view }
  delivery_performance: { materialize: view }
  customer_rfm: { materialize: view }
  category_performance: { materialize: view }
  seller_performance: { materialize: view }
  payment_mix: { materialize: view }
  review_summary: { materialize: view }
  payment_reconciliation: { materialize: view }
  data_quality_flags: { materialize: view }
