"""Experiment runners: they drive an agent through an environment, tasks or problems."""
