-- The characters are those that Python's str.strip removes.
CREATE FUNCTION minutebook.normal_name(name text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN normalize(btrim(name,
    E'\u0009\u000a\u000b\u000c\u000d\u001c\u001d\u001e\u001f\u0020\u0085\u00a0\u1680\u2000\u2001'
    '\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000'
), NFC);

DROP INDEX minutebook.subjects_by_name;
CREATE INDEX subjects_by_name ON minutebook.subjects USING hash (minutebook.normal_name(name));
-- The planner's statistics would keep samples of erased names.
ALTER INDEX minutebook.subjects_by_name ALTER 1 SET STATISTICS 0;

CREATE TABLE minutebook.aliases (
    agent integer NOT NULL,
    normal_key text NOT NULL,
    key text NOT NULL,
    PRIMARY KEY (agent, normal_key, key)
);

-- Text is now cut into other words. The next search indexes them again, and keeps the vectors.
TRUNCATE minutebook.search_terms;
UPDATE minutebook.search_spaces SET version = 0;

DO $$
BEGIN
    IF EXISTS (SELECT FROM pg_roles WHERE rolname = 'minutebook_app') THEN
        GRANT SELECT, INSERT, UPDATE, DELETE ON minutebook.aliases TO minutebook_app;
    END IF;
END
$$;
