"""World models: a rulebook in words, compiled to an executable that predicts and plans.

An executable is one deterministic module, which uses only the standard library and keeps no state
in globals. It must define:

    init(observation)     A state, from an episode's first observation or from any after a miss
    step(state, action)   A new state, leaving the old one as it was
    render(state)         The observation. Any part, or all, may be "<unknown>".
    outcome(state)        "playing", "won" or "lost"

It may define:

    sync(state, observation)   The state to go on from, which keeps hidden state across a miss
    explain(state, action)     The names of the rules that decide the step
    plan(state)                Actions to take, for a world where the search finds no win

`sandboxed.model` lists the other functions that guide the search.

The replay gate runs a candidate on all the evidence. Under `exact` it must reproduce every
transition. Under `regression`, which the inducer always uses, none may get worse, and going from
right to unknown is worse. Either way it must fix something or be smaller. The fidelity gate has a
model check that the rules and the code agree. Evidence that contradicts itself gets a verdict that
names the positions, for `quarantine`.
"""
