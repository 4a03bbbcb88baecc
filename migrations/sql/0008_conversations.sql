-- A conversation's later decisions, by the position of its first.
CREATE INDEX events_by_conversation ON minutebook.events
    (agent, CAST(substring(encode(facts, 'escape'), '"first":([0-9]+)') AS bigint))
    WHERE type = 'decision.opened';

CREATE INDEX events_by_score ON minutebook.events
    (agent, CAST(substring(encode(facts, 'escape'), '"score":([-+.e0-9]+)') AS numeric))
    WHERE type IN ('feedback.given', 'conversation.scored');

CREATE INDEX events_by_version ON minutebook.events
    (agent, CAST(substring(encode(facts, 'escape'), '"version":([0-9]+)') AS bigint), position)
    WHERE type IN ('decision.made', 'decision.opened');

CREATE TABLE minutebook.histories (
    agent integer,
    position bigint,
    digest text,
    PRIMARY KEY (agent, position, digest)
);
CREATE INDEX histories_by_digest ON minutebook.histories (digest);
ALTER TABLE minutebook.histories ALTER digest SET STATISTICS 0;

ALTER TABLE minutebook.keys ADD COLUMN proxy boolean NOT NULL DEFAULT false;

DO $$
BEGIN
    IF EXISTS (SELECT FROM pg_roles WHERE rolname = 'minutebook_app') THEN
        GRANT SELECT, INSERT, UPDATE, DELETE ON minutebook.histories TO minutebook_app;
    END IF;
END
$$;
