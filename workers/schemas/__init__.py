"""How the schema bank learns: its schedule, its learner and its gates."""
