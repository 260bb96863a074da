-- Up Migration

-- What the last alert about a model said. A model that has never been in trouble has no row.
CREATE TABLE cupel.model_states (
  node text PRIMARY KEY,
  cause text, -- a hash; NULL once the model is well again
  changed_at timestamptz NOT NULL
);

-- Where a project was last applied from at the command line. A checkout's relative paths are read from there.
CREATE TABLE cupel.project_folders (
  project text PRIMARY KEY,
  folder text NOT NULL
);
