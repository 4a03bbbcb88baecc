-- The positions of events that were stamped earlier than the event before them.
ALTER TABLE minutebook.heads ADD COLUMN setbacks bigint[] NOT NULL DEFAULT '{}';
