"""Checks executables against the evidence: for the replay gate, and for `predict`."""
