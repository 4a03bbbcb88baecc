"""Worlds whose things are strewn at random, and kept if a search can win them."""
