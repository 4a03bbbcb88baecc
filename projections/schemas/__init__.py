"""Reads for an agent that solves problems: its schema bank, and its streams' results."""
