-- The public halves of the keys that seal secrets.
CREATE TABLE minutebook.sealing_keys (
    generation integer PRIMARY KEY,
    public_key bytea NOT NULL
);

DO $$
BEGIN
    IF EXISTS (SELECT FROM pg_roles WHERE rolname = 'minutebook_app') THEN
        GRANT SELECT, INSERT ON minutebook.sealing_keys TO minutebook_app;
    END IF;
END
$$;
