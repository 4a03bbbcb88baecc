"""Reads and edits the source of an executable, and never runs it."""
