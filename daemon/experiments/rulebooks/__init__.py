"""Running an agent in an environment, in the terminal or detached from it.

A detached run has a process of its own, and logs to `logs/run-N.log` in the home. If that process
dies or is stopped by `down`, the next `serve` or `up` takes the run over, with that command's
environment. It plays what remains of its episodes, actions and spending caps. An episode that was
cut off starts again from its seed. A run fails if it dies five times in a row before any action.
"""
