-- The roles and the database of docs/how-to/deploy.md. Compose runs this once, on an empty volume.
\getenv password POSTGRES_PASSWORD
CREATE ROLE minutebook LOGIN PASSWORD :'password';
CREATE ROLE minutebook_app NOLOGIN;
GRANT minutebook_app TO minutebook;
CREATE DATABASE minutebook OWNER minutebook ENCODING 'UTF8' TEMPLATE template0;
-- The image gave the superuser that password too. With none, it logs in only inside the container.
ALTER ROLE CURRENT_USER PASSWORD NULL;
\connect minutebook
CREATE EXTENSION vector;
