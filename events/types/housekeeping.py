"""Events about the log itself."""

from typing import Literal, TypeAlias

from minutebook.events.ranges import Ranges
from minutebook.events.types.base import Erasable, Event, Sealable, Value

Basis: TypeAlias = Literal["subject", "item", "retention", "inherited"]
Fault: TypeAlias = Literal["model", "busy", "request", "budget", "erased", "other"]
"""Why a job failed. "model": it cannot be reached or used. "busy": it is rate-limited or
overloaded. "request": it refused this one."""


class AgentCreated(Event, name="agent.created"):
    pass


class AgentForked(Event, name="agent.forked"):
    """The first event of a fork's own. All before it are its parent's."""

    version: int
    parent: Erasable[str] = ""


class StoredCode(Event):
    """Code that makes decisions, kept so that they replay after it has changed."""

    digest: str


class CodeStored(StoredCode, name="code.stored"):
    """Modules by name alone, such as the built-in policy's."""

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


class JobFailed(Event, name="job.failed"):
    """A job used up its attempts, or met an error that another attempt would not mend."""

    stage: str
    attempts: int
    fault: Fault
    error: Erasable[str] = ""
