"""The commands that --help lists under Investigate."""
