"""Bundles: a log, or part of one, in a signed file that can be checked with a public key alone.

`docs/format.md` gives the format to auditors.
"""
