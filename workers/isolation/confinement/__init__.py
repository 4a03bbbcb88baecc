"""What a child does to itself, so that the code that it runs changes nothing.

The kernel is the wall, where it can be. The audit hook and the patches catch mistakes: they name
the call and the user's line, and let ordinary modules load. All of it lasts until the child exits.
"""
