"""Webhooks: signed messages that tell an operator's systems when an agent needs a person.

Workers do all of it, so an append pays nothing: `messages` finds what to say and queues it, and
`sending` delivers it. `managing` has the commands.
"""
