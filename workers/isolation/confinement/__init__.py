"""The restrictions that a child applies to itself, so that the code it runs changes nothing.

The kernel enforces them where it can. The audit hook and the patches catch mistakes: they name
the call and the user's line, and let ordinary modules load. All of it lasts until the child exits.
"""
