"""Rulebooks: learning from logged transitions, edits, declarations and detached runs."""
