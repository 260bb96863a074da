-- Up Migration

-- Until now there was only the admin key. From now on, a key that names no scope has none.
ALTER TABLE cupel.keys
  ADD scopes text[] NOT NULL DEFAULT '{admin}',
  ADD rate_limit integer;
ALTER TABLE cupel.keys ALTER scopes SET DEFAULT '{}';
