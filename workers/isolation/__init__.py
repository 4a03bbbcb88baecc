"""Reruns a user's handler in a child process that can change nothing.

`isolator` chooses a child for each handler, `processes` starts it, and `parent` and `child` are the
two ends of its `channel`. `confinement` is what the child does to itself before it runs any of the
user's code.
"""
