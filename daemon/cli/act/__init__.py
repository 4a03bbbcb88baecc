"""The commands that --help lists under Act."""
