"""The code behind a decision: takes snapshots of a user's project, and checks them out.

Stored code escapes erasure, so a snapshot holds only the project's own modules that the handler
reaches, and the files that were declared with it.
"""

from minutebook.memory.decisions.code.checkouts import checkout, has_changed
from minutebook.memory.decisions.code.libraries import library_changes
from minutebook.memory.decisions.code.snapshot import Snapshot
from minutebook.memory.decisions.code.tracker import SnapshotTracker

__all__ = ["Snapshot", "SnapshotTracker", "checkout", "has_changed", "library_changes"]
