"""Finds the laws that account for the steps of a reading."""
