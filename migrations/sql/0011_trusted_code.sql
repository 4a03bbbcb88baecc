CREATE TABLE minutebook.trusted_code (
    agent integer NOT NULL,
    position bigint NOT NULL,
    PRIMARY KEY (agent, position)
);

DO $$
BEGIN
    IF EXISTS (SELECT FROM pg_roles WHERE rolname = 'minutebook_app') THEN
        GRANT SELECT, INSERT, UPDATE, DELETE ON minutebook.trusted_code TO minutebook_app;
    END IF;
END
$$;
