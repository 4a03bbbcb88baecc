"""Carrying general items from one agent to another, through the receiver's gates.

Each item is one proposal, except that rules travel with their executable. Statistics, subjects' own
items, routers, grants, the bank's domain and a world's declarations stay behind. Repeating a
promotion writes nothing, and reports the earlier proposal. Unrelated agents have no common base at
first, so the sender's text is proposed over the receiver's with no conflict.

An item's `state` is that of its proposal, or `conflict` if the receiver has changed it, or
`refused` if it quotes a subject or the receiver has frozen, paused or pinned it.
"""
