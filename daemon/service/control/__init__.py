"""Changing an agent by hand: its items, its past lessons, its learning and its personal data."""
