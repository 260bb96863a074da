-- Up Migration

CREATE TABLE cupel.airtable_bases (
  base text PRIMARY KEY,
  next_call_at timestamptz NOT NULL,
  month date NOT NULL,
  calls integer NOT NULL
);

CREATE TABLE cupel.airtable_syncs (
  source text PRIMARY KEY,
  state jsonb NOT NULL
);
