"""How the log is stored in Postgres: connections, tables, locks, and the packing of bodies."""
