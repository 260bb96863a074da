-- Up Migration

ALTER TABLE audit.loads
  ADD detected jsonb NOT NULL DEFAULT '{}',
  ADD notes text[] NOT NULL DEFAULT '{}';
