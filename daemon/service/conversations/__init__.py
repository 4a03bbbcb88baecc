"""Conversations, for people: finding one, and reading it."""
