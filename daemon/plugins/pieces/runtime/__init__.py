"""Runs rules about pieces. These modules are copied into each executable."""
