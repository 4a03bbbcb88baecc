"""The protocol of the sandbox, which is the only place where generated code runs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from types import ModuleType
from typing import Literal, Protocol

from minutebook.events.encoding import Json

Fault = Literal["error", "timeout", "memory", "output", "forbidden", "crash"]


@dataclass(frozen=True, slots=True)
class Limits:
    seconds: float = 10.0
    """The time limit of each call."""
    memory_bytes: int = 1 << 30
    reply_bytes: int = 64 << 20
    """The size limit of each call's result."""
    print_bytes: int = 1 << 20
    """The limit on what the code prints during each call."""
    load_seconds: float | None = None
    """The time limit for importing the modules, if it differs from that of a call."""


@dataclass(frozen=True, slots=True)
class Access:
    """What a program may reach besides its own folder. Only an operator can grant it."""

    network: bool = False
    readable: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.network or self.readable or self.writable)


@dataclass(frozen=True, slots=True)
class Output:
    status: int
    """The exit status, which is 0 on success."""
    stdout: str
    stderr: str


class SandboxError(Exception):
    """The code failed. The message is one line, fit to show to its author."""

    def __init__(self, fault: Fault, message: str) -> None:
        super().__init__(message)
        self.fault = fault


class Process(Protocol):
    """A running program. After any fault but "error" it is dead, and every call fails."""

    def call(self, function: str, *arguments: Json) -> Json:
        """Call a function of the entry module, or raise `SandboxError`."""


class Sandbox(Protocol):
    def start(
        self, modules: Mapping[str, str], entry: str, limits: Limits, packages: Sequence[str] = ()
    ) -> AbstractContextManager[Process]:
        """Load `modules` (name to source) as one package, and serve the functions of `entry`.

        A dotted name is in a subpackage. The modules may import each other relatively, and the
        standard library, and the installed distributions that `packages` names, with their
        dependencies. String hashes are the same in every process, so that sets iterate in a
        repeatable order.
        """

    def execute(
        self, folder: Path, arguments: Sequence[str], stdin: str, access: Access, limits: Limits
    ) -> Output:
        """Run Python to its end in a folder, which it can read. It can write to /tmp.

        A failure of the program is reported in the output, and raises nothing.
        """


@cache
def sources(package: ModuleType) -> Mapping[str, str]:
    """Return the sources of one of our own packages, as `Sandbox.start` takes them."""
    return dict(_modules(files(package)))


def _modules(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, str]]:
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        name = prefix + path.name.removesuffix(".py")
        if (initialiser := path / "__init__.py").is_file():
            yield name, initialiser.read_text(encoding="utf-8")
            yield from _modules(path, f"{name}.")
        elif path.name.endswith(".py") and path.name != "__init__.py":
            yield name, path.read_text(encoding="utf-8")
