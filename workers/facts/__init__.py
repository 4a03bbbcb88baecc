"""The learner of subjects' facts, and its gate."""
