"""Solving streams of problems with the schema bank, and reporting the results."""
