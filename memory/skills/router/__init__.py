"""The router, which picks a skill for each task: its embedding, its weights and their training."""
