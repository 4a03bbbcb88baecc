"""How the log lies in Postgres: connections, tables, locks, and the packing of bodies."""
