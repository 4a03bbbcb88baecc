"""Conversations with a model: the handler of one turn, their histories, and what they teach."""
