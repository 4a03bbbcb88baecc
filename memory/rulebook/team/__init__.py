"""The team: six roles over one workspace. See docs/papers/models.md.

The observer owns the rules on what things are, with `parse` and `draw` in the executable. The
simulator owns the rest. The critic sends a counterexample to the observer if `draw(parse(obs))` is
not `obs`, and otherwise to the simulator. An owner can patch only its own part.

A meeting chooses each batch of up to 20 actions from motions. The standing motions come from the
strategies and the planner, and if one is predicted to win, it is taken with no model call.
Otherwise the explorers add motions, the simulator forecasts them, and the leader chooses. Probes
are asked for until five predictions in a row are right. With no model, or past a spending cap, the
choice is made by rule. Replay computes all but the model's replies again.

The team also writes notes, which must cite evidence that exists but are not checked for truth, and
strategies, whose `plan(state)` must not be predicted to lose. It cannot change what a person wrote.
"""
