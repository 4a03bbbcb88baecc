"""Finds the traits and the endings that account for the examples."""
