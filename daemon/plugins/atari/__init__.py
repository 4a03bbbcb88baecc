"""Atari 2600 games, through the Arcade Learning Environment. See docs/papers/atari.md.

`atari:GAME` offers the game's minimal set of actions, each lasting 4 frames. `atari:GAME:sticky`
repeats the last action on one frame in four. The seed picks an opening of 1 to 60 random actions,
which is neither recorded nor counted. A game that ends with a positive score is won, and an episode
is cut at 27,000 actions. Only the screen, the reward and the end are read from the emulator.

An observation lists the objects in the last of the 4 frames, so one that flickers comes and goes.
A prediction within 4 pixels is right.
"""
