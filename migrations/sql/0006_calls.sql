-- The latest step of a decision is one probe away.
CREATE INDEX events_by_step ON minutebook.events (agent, cause, position)
    WHERE type IN ('call.made', 'decision.closed', 'decision.resumed');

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
