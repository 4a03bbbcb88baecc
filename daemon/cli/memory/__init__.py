"""The commands that --help lists under Memory."""
