"""Plug-ins for games, one in each folder. The core finds them by entry point, and imports none.

`grid`, `motion` and `screens` are families of the inducer. `minigrid`, `arc` and `atari` are
environments. pyproject.toml registers them.
"""
