"""Writes traits out twice: as the rulebook that a person reads, and as the executable."""
