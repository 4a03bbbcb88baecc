"""Makes and reruns the decisions of a user's own handler.

A handler makes every nondeterministic call through a recorder. Behind the recorder is a
tape: a live one that records, one that replays, or a what-if on another memory.
"""
