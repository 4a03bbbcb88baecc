"""Verifies logs, signs checkpoints, and exports and imports bundles."""
