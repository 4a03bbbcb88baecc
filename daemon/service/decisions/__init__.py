"""Decisions: recording them, reading them, and running them again."""
