"""Tapes: what answers a recorder's calls, live or in a rerun."""
