"""The skill library: keeping it, routing to it, and improving it."""
