"""Worlds of one avatar, laid out on purpose and shown in many encodings."""
