"""Running tasks with the skill library, and comparing runs with and without it."""
