"""The code that every grid executable includes. Its imports are all `from x import y`."""
