"""How notes are learned from feedback on a handler's decisions."""
