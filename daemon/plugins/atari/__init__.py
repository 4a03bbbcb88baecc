"""Atari 2600 games, through the Arcade Learning Environment. See docs/atari.md."""
