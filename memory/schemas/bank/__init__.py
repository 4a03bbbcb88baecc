"""The bank: what a schema says, its statistics and hook, and how the best one is found."""
