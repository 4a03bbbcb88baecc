"""The commands that --help lists under Prove and erase."""
