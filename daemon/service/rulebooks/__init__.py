"""Learning a rulebook: by acting in an environment, from logged transitions, or from edits."""
