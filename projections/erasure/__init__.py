"""Erases from memory as well as from the log: finds what to erase, and respects legal holds."""
