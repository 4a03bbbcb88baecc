"""Running tasks with the skill library, and comparing runs with and without it.

Each task is a decision. No model judges an answer: it must match as text, as JSON or as
mathematics. A run resumes where it stopped, skipping tasks done with the same model, arm and label.
Every 25 tasks, the router is trained and the library is tidied.
"""
