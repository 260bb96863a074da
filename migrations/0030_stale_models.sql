ALTER TABLE cupel.publications ADD stale text;
