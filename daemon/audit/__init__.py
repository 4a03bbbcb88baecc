"""Answers about past decisions: why they were made, and whether they come out the same again.

A version that only removes items has no impact, since no decision used it. A what-if on the version
before it finds the decisions that missed those items. A what-if of the built-in policy sees the
recorded observations, so it does not tell how the episode would have gone.
"""
