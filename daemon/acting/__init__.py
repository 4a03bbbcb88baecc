"""An agent acting in an environment. Start with `loop`.

Each decision is committed, with its prediction, before the action is taken. After a wrong
prediction the agent waits for the lesson's verdict, so that a seeded run is repeatable. If a lesson
changes nothing, it waits for twice as many misses before the next, so that noise cannot stall it.

A miss is small if the outcome is right and at most 1 value in 500 is wrong. The agent then keeps
its plan if that still works in simulation, and a model is not asked until the next lesson.

An agent is stuck if it finds no plan and has gone 30 actions without a surprise, or at once if it
has won before. That is recorded as `agent.stuck`. A model is then asked to revise the rules or to
write a `plan`, at most four times before one decision. If nothing helps, the run warns.

A run stops if its first lesson gets no answer at all from the model, since that is how a wrong key
or address shows. One process drives an agent at a time, and killing it frees the agent.
"""
