"""ARC-AGI-3, through its official toolkit. See docs/papers/arc.md.

An observation is `{"frame": rows, "level": 1}`: 64 by 64 colours from 0 to 15, once the animation
has settled. The actions are `RESET` and those of `ACTION1` to `ACTION7` that the game offers. A
click is `{"name": "ACTION6", "x": 12, "y": 40}`. An episode is one attempt at one level. `RESET` is
never sent twice in a row, since that would restart the game.

Scores come from the toolkit's scorecard, where a reset counts as an action. A finished level scores
100 * (human actions / agent actions) ** 2, at most 115. RHAE is the mean of those, weighted by
level number, and at most the weighted share of levels finished. The report's `plays` has `levels`,
`rhae`, `actions` and `human_actions` for each play of the game.

`ingest` and `predict` read the toolkit's recordings on any Python, without the `arc` extra.
"""
