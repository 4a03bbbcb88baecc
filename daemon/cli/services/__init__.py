"""The commands that --help lists under Services."""
