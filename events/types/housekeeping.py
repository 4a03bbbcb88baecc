"""Events about the log itself."""

from typing import Literal, TypeAlias

from minutebook.events.ranges import Ranges
from minutebook.events.types.base import Erasable, Event, Sealable, Value

Basis: TypeAlias = Literal["subject", "conversation", "item", "retention", "inherited"]
Fault: TypeAlias = Literal["model", "busy", "credit", "request", "budget", "erased", "other"]
"""Why a job failed. "model": it cannot be reached or used. "busy": it is rate-limited or
overloaded. "credit": its account has none. "request": it refused this one."""


class AgentCreated(Event, name="agent.created"):
    pass


class AgentForked(Event, name="agent.forked"):
    """The first event that a fork writes. All earlier events are its parent's."""

    version: int
    parent: Erasable[str] = ""


class HistoryRestored(Event, name="history.restored"):
    """Events were lost, and the log goes on from here under a new origin."""

    lost: int
    """The least number of events that were lost."""
    origin: str
    """With `size` and `root`, the last checkpoint of the history that was lost."""
    size: int
    root: str
    reason: Erasable[str] = ""


class StoredCode(Event):
    """Code that makes decisions. It is stored so that they can be replayed after it changes."""

    digest: str


class CodeStored(StoredCode, name="code.stored"):
    """Modules stored by name, with no paths or other files, such as the built-in policy's."""

    verbatim = True

    modules: Erasable[dict[str, str]] = {}


class FileStored(Sealable, name="file.stored"):
    """The content of a module or a declared file, for any number of snapshots."""

    digest: str
    content: Erasable[str] = ""


class SnapshotEntry(Value):
    path: str | None
    module: str | None
    """None for a declared file."""
    earlier: bool = False
    """Whether this is what a declared file held when the handler's module loaded."""


class SnapshotStored(StoredCode, Sealable, name="snapshot.stored"):
    """A project's code. `memory.decisions.code.Snapshot` describes the fields."""

    files: tuple[int, ...]
    """The position of each entry's content."""
    entries: Erasable[tuple[SnapshotEntry, ...]] = ()
    added: Erasable[tuple[str, ...]] = ()
    folders: Erasable[tuple[str, ...]] = ()
    import_roots: Erasable[tuple[str, ...]] = ()
    root: Erasable[str] = ""
    cwd: Erasable[str] = ""
    commit: Erasable[str | None] = None
    dirty: Erasable[bool | None] = None
    python: Erasable[str] = ""
    libraries: Erasable[dict[str, str]] = {}


class ErasureMade(Event, name="erasure.made"):
    """The bodies at `positions` are deleted. Without such an event, a missing body is damage."""

    positions: Ranges
    basis: Basis
    reason: Erasable[str] = ""


class JobFailed(Event, name="job.failed", version=2):
    """A job used up its attempts, or raised an error that a retry would not fix."""

    stage: str
    attempts: int
    fault: Fault
    error: Erasable[str] = ""
