"""The code that every executable of this family carries. It uses the standard library alone."""
