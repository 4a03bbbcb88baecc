-- Follows application_role.sql after a restore. That script was written for the first schema, and
-- grants too much on the tables of later ones. An older backup lacks some, until it is migrated.
DO $$
BEGIN
    IF to_regclass('minutebook.keys') IS NOT NULL THEN
        REVOKE UPDATE, DELETE ON minutebook.keys FROM minutebook_app;
        GRANT UPDATE (revoked) ON minutebook.keys TO minutebook_app;
    END IF;
    IF to_regclass('minutebook.parts') IS NOT NULL THEN
        REVOKE UPDATE, DELETE ON minutebook.parts, minutebook.assemblies FROM minutebook_app;
    END IF;
    IF to_regclass('minutebook.sealing_keys') IS NOT NULL THEN
        REVOKE UPDATE, DELETE ON minutebook.sealing_keys FROM minutebook_app;
    END IF;
END
$$;
