"""Plug-ins for games, one in each folder. The core finds them by entry point, and imports none.

`grid`, `motion` and `screens` are families of the inducer. `minigrid`, `arc` and `atari` are
environments. pyproject.toml registers them.

A plug-in registers under one of these groups, each of which starts with `minutebook.`:

    environments    A scheme for `--env`: an `Opener`, of daemon/environments/base.py
    gym_adapters    A Gymnasium library: a `GymAdapter`, of daemon/environments/gym.py
    recordings      A file format: a `RecordingFormat`, of daemon/files/transitions.py
    pictures        A drawing in the console: a `Drawer`, of daemon/console/pictures.py
    families        Hypotheses for the inducer: a `Family`, of memory/rulebook/inducer/family.py
    policies        A way to choose actions: a `PolicyPlugin`, of
                    memory/rulebook/sandboxed/plugins.py

Without its plug-in, a stored executable still predicts and a stored decision still replays, since
the log holds their source. The inducer refuses to revise such rules, and names the plug-in.
"""
