"""The explorer for worlds that are shown as grids of colours. See docs/arc.md."""
