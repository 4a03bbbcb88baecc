"""The commands that --help lists under Learn."""
