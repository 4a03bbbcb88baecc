"""Reads the evidence as examples: pairs of pictures, and the action between them."""
