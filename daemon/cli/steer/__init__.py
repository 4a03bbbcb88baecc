"""The commands that --help lists under Undo and steer."""
