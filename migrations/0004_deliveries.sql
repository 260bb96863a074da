-- Up Migration

ALTER TABLE cupel.runs ADD COLUMN defer_delivery boolean NOT NULL DEFAULT false;

CREATE TABLE cupel.deliveries (
  address text PRIMARY KEY,
  id uuid NOT NULL,
  node text,
  version bigint,
  note text,
  delivered_at timestamptz
);
