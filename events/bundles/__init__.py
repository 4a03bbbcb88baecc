"""Bundles: a log, or part of one, in a signed file that can be checked with a public key alone.

`docs/reference/proof-format.md` gives the format to auditors.
"""
