"""The HTTP API. `catalog` lists what it offers; the server and the client both read that."""
