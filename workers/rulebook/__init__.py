"""How a rulebook is learned: its learner, its gates, and its own jobs."""
