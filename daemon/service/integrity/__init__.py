"""Showing that a log is what was written, and carrying it elsewhere with that proof."""
