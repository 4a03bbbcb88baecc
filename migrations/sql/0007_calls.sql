-- With the position in it, the latest event of a decision is one probe away.
DROP INDEX minutebook.events_by_cause;
CREATE INDEX events_by_cause ON minutebook.events (agent, cause, position) WHERE cause IS NOT NULL;

CREATE TABLE minutebook.heartbeats (
    agent integer,
    decision bigint,
    time timestamptz NOT NULL,
    PRIMARY KEY (agent, decision)
);

DO $$
BEGIN
    IF EXISTS (SELECT FROM pg_roles WHERE rolname = 'minutebook_app') THEN
        GRANT SELECT, INSERT, UPDATE, DELETE ON minutebook.heartbeats TO minutebook_app;
    END IF;
END
$$;
