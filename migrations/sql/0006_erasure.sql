-- Erasable hashes of decisions' keys, and indexes that let an erasure read only what it erases.
CREATE TABLE minutebook.decision_keys (
    agent integer NOT NULL,
    position bigint NOT NULL,
    hash text NOT NULL,
    sealed text,
    PRIMARY KEY (agent, position)
);
CREATE INDEX decision_keys_by_hash ON minutebook.decision_keys (hash);
ALTER TABLE minutebook.decision_keys ALTER hash SET STATISTICS 0;

-- Revisions by what they were derived from, and proposals by their evidence.
CREATE INDEX events_by_citation ON minutebook.events USING gin (string_to_array(coalesce(
    substring(encode(facts, 'escape'), '"derived_from":\[([0-9,]*)'),
    substring(encode(facts, 'escape'), '"evidence":\[([0-9,]*)')
), ',')) WITH (fastupdate = off) WHERE type IN ('revision.written', 'proposal.made');

CREATE TABLE minutebook.general_texts (
    agent integer NOT NULL,
    position bigint NOT NULL,
    PRIMARY KEY (agent, position)
);

-- Whether events of a type hold an item, or a reason for changing memory.
CREATE FUNCTION minutebook.is_about_memory(type text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN split_part(type, '.', 1) IN (
    'revision', 'reflection', 'proposal', 'verdict', 'adoption', 'rollback', 'revert', 'item',
    'policy', 'learning', 'evidence', 'epoch', 'erasure', 'hold'
);

CREATE FUNCTION minutebook.is_general_text(body minutebook.bodies) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN body.subjects IS NULL AND body.data NOT IN ('{"reason":""}', '{"reasoning":""}');

CREATE FUNCTION minutebook.list_general_text() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO minutebook.general_texts
    SELECT agent, position FROM minutebook.bodies AS body
    WHERE agent = NEW.agent AND position = NEW.position AND minutebook.is_general_text(body)
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END
$$;

-- Deferred, since a bulk insert stores bodies after their envelopes.
CREATE CONSTRAINT TRIGGER list_general_text AFTER INSERT ON minutebook.events
INITIALLY DEFERRED FOR EACH ROW WHEN (minutebook.is_about_memory(NEW.type))
EXECUTE FUNCTION minutebook.list_general_text();

INSERT INTO minutebook.general_texts
SELECT agent, position FROM minutebook.events JOIN minutebook.bodies AS body USING (agent, position)
WHERE minutebook.is_about_memory(type) AND minutebook.is_general_text(body);

-- So that `erase_answers` reads only the requests that it changes.
CREATE INDEX requests_unerased ON minutebook.requests (agent) WHERE NOT erased;

CREATE OR REPLACE FUNCTION minutebook.erase_answers() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    UPDATE minutebook.requests SET answer = NULL, erased = true
    WHERE NOT erased AND agent = ANY(ARRAY(
        SELECT relative.name
        FROM minutebook.agents AS holder JOIN minutebook.agents AS relative USING (family)
        WHERE holder.id IN (SELECT agent FROM gone)
    ));
    RETURN NULL;
END
$$;

-- Given an array of positions, the planner probes the index for each.
CREATE OR REPLACE FUNCTION minutebook.erase_bodies(_agent integer, _erasure bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM set_config('minutebook.erasing', 'on', true);
    DELETE FROM minutebook.bodies WHERE agent = _agent AND position = ANY(ARRAY(
        SELECT generate_series((bounds ->> 0)::bigint, least((bounds ->> 1)::bigint, _erasure))
        FROM minutebook.events,
            jsonb_array_elements(convert_from(facts, 'UTF8')::jsonb -> 'positions') AS bounds
        WHERE agent = _agent AND position = _erasure AND type = 'erasure.made'
    ));
    PERFORM set_config('minutebook.erasing', 'off', true);
END
$$;

-- Only bodies with the same subjects share a part, so only those can still be using one.
CREATE OR REPLACE FUNCTION minutebook.drop_unused_parts() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    gone record;
BEGIN
    FOR gone IN
        WITH dropped AS (
            DELETE FROM minutebook.assemblies AS assembly USING erased
            WHERE assembly.agent = erased.agent AND assembly.position = erased.position
            RETURNING erased.agent, erased.subjects, assembly.parts
        )
        SELECT agent, subjects, array_agg(DISTINCT part) AS parts
        FROM dropped, unnest(parts) AS part GROUP BY agent, subjects
    LOOP
        DELETE FROM minutebook.parts WHERE id = ANY(ARRAY(
            SELECT unnest(gone.parts)
            EXCEPT SELECT unnest(parts) FROM minutebook.assemblies
            WHERE gone.subjects IS NULL AND agent = gone.agent
            EXCEPT SELECT unnest(parts) FROM minutebook.assemblies
            WHERE gone.subjects IS NOT NULL AND agent = gone.agent AND position = ANY(ARRAY(
                SELECT position FROM minutebook.bodies
                WHERE subjects IS NOT NULL AND subjects @> gone.subjects
            ))
        ));
    END LOOP;
    RETURN NULL;
END
$$;

DO $$
BEGIN
    IF EXISTS (SELECT FROM pg_roles WHERE rolname = 'minutebook_app') THEN
        GRANT SELECT, INSERT, UPDATE, DELETE ON minutebook.decision_keys, minutebook.general_texts
            TO minutebook_app;
    END IF;
END
$$;
