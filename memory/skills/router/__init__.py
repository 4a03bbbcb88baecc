"""The router, which picks a skill for each task: its embedding, its weights and their training.

It is a softmax over the skills and "none fits". A skill scores by the query's likeness to its
description, so that a new skill competes at once, and by its likeness to the training queries.
New weights are adopted only if they do better on outcomes that the weights in force have not seen.

After a change of embedder, only descriptions count until the next training. Weights hold their
queries' embeddings, so erasing a subject removes the weights that were trained on theirs.
"""
