"""Makes and reruns the decisions of a user's own handler.

A handler gets a recorder, which stands between it and all that can vary. Behind the recorder is a
tape: a live one that records, one that replays, or a what-if on another memory.
"""
