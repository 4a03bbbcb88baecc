"""The schema bank, and solving streams of problems with it."""
