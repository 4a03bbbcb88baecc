"""The rerun gate: past decisions, run again on the user's handler without a change and with it."""

from minutebook.workers.learning.reruns.gate import RerunGate

__all__ = ["RerunGate"]
