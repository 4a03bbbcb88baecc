"""How the skill library learns: its learner, its gates, and the jobs that tidy it and train it."""

TIDY, TRAIN = "skill.tidy", "router.train"
