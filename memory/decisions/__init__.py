"""Makes and reruns the decisions of a user's own handler.

A handler makes every nondeterministic call through a recorder. Behind the recorder is a
tape: a live one that records, one that replays, or a what-if on another memory.

The record has when each call began and ended, and a replay keeps that order. It can still diverge
on what the record does not show: the order in which a set iterates, a tool that changes its
arguments, or a race between two streams. A restored value is equal to the original, but is not the
same object, and a retry restores only classes that its process has imported.

A blocking effect that outlasts its time-out goes on, and its outcome is recorded when it comes. An
async one is cancelled part-way, so it must be settled. A retry asks anew for a stream that was cut
off, and is a conflict if later calls rested on text that now differs. A handler that is a generator
must be called from a tool, and not straight from another handler.
"""
