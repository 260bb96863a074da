-- Up Migration

-- Each table and view that Cupel has made on an engine, listed before it is made so that none is left behind.
CREATE TABLE cupel.engine_objects (
  engine text NOT NULL,
  name text NOT NULL, -- catalog.schema.table
  kind text NOT NULL, -- table or view
  node text NOT NULL,
  environment text,
  shown text, -- for a table, the version that readers see; for a view, a hash of its SQL
  shown_at timestamptz,
  is_written boolean NOT NULL DEFAULT false, -- a statement that writes to it may still be running
  retired_at timestamptz,
  compacted_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (engine, name)
);
CREATE INDEX ON cupel.engine_objects (node);
