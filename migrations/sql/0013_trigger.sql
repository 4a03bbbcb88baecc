-- Postgres parses and inlines an SQL function in a trigger's condition anew for each statement,
-- which took a fifth of an append. It compiles a PL/pgSQL function once for each connection.
CREATE OR REPLACE FUNCTION minutebook.is_about_memory(type text) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN split_part(type, '.', 1) IN (
        'revision', 'reflection', 'proposal', 'verdict', 'adoption', 'rollback', 'revert', 'item',
        'policy', 'learning', 'evidence', 'epoch', 'erasure', 'hold'
    );
END
$$;
