"""Running an agent in an environment, in the terminal or detached from it."""
