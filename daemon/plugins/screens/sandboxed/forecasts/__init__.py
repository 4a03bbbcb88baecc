"""Models of what a move does, each learned from real steps and suited to one sort of effect."""
