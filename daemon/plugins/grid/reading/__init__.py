"""Reads the evidence as steps of one avatar: where the grid is, what moves, and which way."""
