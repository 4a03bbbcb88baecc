"""ARC-AGI-3, through its official toolkit. See docs/arc.md."""
