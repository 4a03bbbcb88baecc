CREATE TABLE minutebook.owners (
    digest bytea PRIMARY KEY,
    agent integer NOT NULL
);

DO $$
BEGIN
    IF EXISTS (SELECT FROM pg_roles WHERE rolname = 'minutebook_app') THEN
        GRANT SELECT, INSERT, UPDATE, DELETE ON minutebook.owners TO minutebook_app;
    END IF;
END
$$;
