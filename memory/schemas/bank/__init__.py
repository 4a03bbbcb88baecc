"""The bank: what a schema says, its statistics and hook, and how the best one is found.

A schema is matched by its hook, a vector that starts at its own text and moves towards each problem
that it is used for. Hooks and success rates are versioned, so an old version retrieves as it did
then. A hook is stored as the weights of its 64 heaviest episodes, so erasing an episode takes it
out of every hook. With a new embedder, hooks start again from their schemas' text.
"""
