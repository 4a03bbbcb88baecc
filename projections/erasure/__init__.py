"""Erasing from memory as well as from the log: what must go, and what a hold keeps."""
