"""Reads for an agent that learns a world: its rulebooks, evidence and declarations."""
