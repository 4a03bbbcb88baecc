"""An agent's tools as its world. See docs/how-to/tools.md.

A conversation is an episode, which starts from `None`. A call is an action, as
`{"name": …, "arguments": {…}}`, and its result is the observation. The outcome is always "playing".
"""
