"""Reruns a user's handler in a child process that can change nothing.

`isolator` chooses a child for each handler, `processes` starts it, and `parent` and `child` are the
two ends of its `channel`. `confinement` is what the child does to itself before it runs any of the
user's code.

A handler that its module defines on import runs under bubblewrap, in a child that imports the
module afresh. Any other, such as one in a notebook or the running script, runs in a fork of the
caller. Both have an audit hook, and on Linux also seccomp and Landlock. On macOS the hook is all
there is, so a library in C can still connect.

A handler may read files and SQLite, and use `tempfile`, threads and asyncio. Its prints are
discarded. Files that its module opens for writing as it loads are private stand-ins. One child
serves many decisions, so the module's globals carry over. A rerun may take 20 seconds plus twice
the decision's own time, up to an hour.

A `pure` tool runs in the parent if the parent has it, and otherwise in the child. If it is blocked
there, the parent imports and calls it, for which it must be marked at the top level of its module.
"""
