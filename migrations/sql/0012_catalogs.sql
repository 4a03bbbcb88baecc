-- Processes keep copies of the search index, by subject, and must learn when it has been repaired.
CREATE INDEX search_terms_by_subject ON minutebook.search_terms (agent, subject, kind, revision);
ALTER TABLE minutebook.search_spaces ADD repairs integer NOT NULL DEFAULT 0;
