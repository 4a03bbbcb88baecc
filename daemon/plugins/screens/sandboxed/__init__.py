"""The explorer for worlds that are shown as grids of colours. See docs/papers/arc.md.

`pixels`, `scenes` and `gauges` turn a screen into a state. `knowledge` folds real steps into a
`graph` of states, `forecasts` and `step_statistics`. From those `planning` picks a step to try,
and `explorer` plays an episode.
"""
