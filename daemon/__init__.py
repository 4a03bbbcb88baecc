"""The agent loop, audit and the service layer; over those, the CLI, API, client and console."""
