"""Chooses the next untried step, and the way to it."""
