-- The parts that large bodies share. events/storage/parts.py has the layout.
CREATE TABLE minutebook.parts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    agent integer NOT NULL,
    hash bytea NOT NULL,
    data bytea NOT NULL,
    UNIQUE (agent, hash)
);
ALTER TABLE minutebook.parts
    ALTER data SET STORAGE EXTERNAL, ALTER data SET STATISTICS 0, ALTER hash SET STATISTICS 0;

CREATE TABLE minutebook.assemblies (
    agent integer NOT NULL,
    position bigint NOT NULL,
    parts bigint[] NOT NULL,
    PRIMARY KEY (agent, position)
);

CREATE OR REPLACE FUNCTION minutebook.refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' AND TG_TABLE_NAME IN ('bodies', 'assemblies', 'parts')
        AND current_setting('minutebook.erasing', true) = 'on' THEN
        RETURN NULL;
    END IF;
    RAISE insufficient_privilege
        USING MESSAGE = format('%s on %s: the log is append-only', TG_OP, TG_TABLE_NAME);
END
$$;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON minutebook.parts
FOR EACH STATEMENT EXECUTE FUNCTION minutebook.refuse_change();

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON minutebook.assemblies
FOR EACH STATEMENT EXECUTE FUNCTION minutebook.refuse_change();

-- Runs inside erase_bodies, and so with its rights.
CREATE FUNCTION minutebook.drop_unused_parts() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WITH dropped AS (
        DELETE FROM minutebook.assemblies AS assembly USING erased
        WHERE assembly.agent = erased.agent AND assembly.position = erased.position
        RETURNING assembly.*
    ), kept AS (
        SELECT * FROM minutebook.assemblies WHERE agent IN (SELECT agent FROM dropped)
        EXCEPT ALL SELECT * FROM dropped
    )
    DELETE FROM minutebook.parts
    WHERE id IN (SELECT unnest(parts) FROM dropped EXCEPT SELECT unnest(parts) FROM kept);
    RETURN NULL;
END
$$;

CREATE TRIGGER drop_unused_parts AFTER DELETE ON minutebook.bodies
REFERENCING OLD TABLE AS erased
FOR EACH STATEMENT EXECUTE FUNCTION minutebook.drop_unused_parts();

DO $$
BEGIN
    IF EXISTS (SELECT FROM pg_roles WHERE rolname = 'minutebook_app') THEN
        GRANT SELECT, INSERT ON minutebook.parts, minutebook.assemblies TO minutebook_app;
    END IF;
END
$$;
