"""Follows an agent's tool calls, and answers for those that it has not made. See docs/tools.md."""
