"""The audit hook: blocks what would reach outside the child, and notes which files are read."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from minutebook.memory.decisions.code.declared import stamp
from minutebook.workers.isolation.confinement import bypasses, descriptors, stack

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_NOT_FILES = ("/dev/", "/proc/", "/sys/")
_STREAMS = ("/dev/null", "/dev/stdout", "/dev/stderr")

# Each event's verb, and the places among its arguments of each path and the folder it is under.
_CHANGES: dict[str, tuple[str, dict[int, int | None]]] = {
    "os.chmod": ("change", {0: 2}),
    "os.chown": ("change", {0: 3}),
    "os.link": ("link", {0: 2, 1: 3}),
    "os.mkdir": ("create", {0: 2}),
    "os.remove": ("delete", {0: 1}),
    "os.removexattr": ("change", {0: None}),
    "os.rename": ("rename", {0: 2, 1: 3}),
    "os.rmdir": ("delete", {0: 1}),
    "os.setxattr": ("change", {0: None}),
    "os.symlink": ("create", {1: 2}),
    "os.truncate": ("truncate", {0: None}),
    "os.utime": ("change", {0: 3}),
    "shutil.rmtree": ("delete", {0: 1}),
}
_FORBIDDEN: dict[str, Callable[..., str]] = {
    "socket.bind": lambda _, address: f"listen on {_address(address)}",
    "socket.connect": lambda _, address: f"connect to {_address(address)}",
    "socket.getaddrinfo": lambda host, port, *_: f"connect to {_address((host, port))}",
    "socket.gethostbyaddr": lambda host: f"look up {host}",
    "socket.gethostbyname": lambda host: f"look up {host}",
    "socket.getnameinfo": lambda address: f"look up {_address(address)}",
    "socket.sendto": lambda _, address: f"send to {_address(address)}",
    "os.exec": lambda program, *_: f"run {os.fsdecode(program)}",
    "os.fork": lambda: "start a process",
    "os.forkpty": lambda: "start a process",
    "os.posix_spawn": lambda program, *_: f"run {os.fsdecode(program)}",
    "os.system": lambda _: "run a shell command",
    "subprocess.Popen": lambda program, *_: f"run {os.fsdecode(program)}",
    "os.killpg": lambda group, _: f"signal process group {group}",
}


class AuditHook:
    def __init__(self, writable: Sequence[Path]) -> None:
        self._writable = writable
        self.read: set[str] = set()
        """The files outside libraries that the user's code has read, or tried to."""
        self.imported: set[str] = set()
        """The files read during an import, on which later decisions depend too."""
        self.stamps: dict[str, str] = {}
        """The stamp of each file when it was first read."""
        self.checks: dict[str, Callable[..., None]] = {
            **dict.fromkeys(_CHANGES, self._change),
            **dict.fromkeys(_FORBIDDEN, _forbid),
            "open": self._open,
            "os.kill": _kill,
            "socket.sendmsg": _send_message,
        }

    def install(self) -> None:
        checks = self.checks

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in checks:
                checks[event](event, *arguments)

        sys.dont_write_bytecode = True
        sys.addaudithook(hook)

    def is_scratch(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._writable))

    def _open(self, _: str, file: Any, mode: object, flags: int) -> None:
        if isinstance(file, int) or (name := os.fsdecode(file)) in _STREAMS:
            return
        if not flags & _WRITING:
            self.note_read(os.path.abspath(name))  # noqa: PTH100 - it must not follow links.
        elif not self.is_scratch(path := Path(name).resolve()):
            bypasses.block(f"write to {path} (open)")

    def note_read(self, file: str) -> None:
        if stack.is_library(file) or file.startswith(_NOT_FILES) or self.is_scratch(Path(file)):
            return
        if file.endswith(".pyc") and Path(file).parent.name == "__pycache__":
            raise FileNotFoundError  # It misses an edit within the second, and hides the source.
        frames = list(stack.frames(sys._getframe()))
        callers = (frame for frame in frames if not stack.within([frame], (__package__,)))
        for frame in callers:
            if stack.is_users(frame) or stack.within([frame], ("importlib._bootstrap_external",)):
                break
            if stack.within([frame], ("minutebook", "linecache")):
                return
        if not os.path.isdir(file):  # noqa: PTH112 - Path's raises if it may not look.
            importing = stack.within(frames, ("importlib._bootstrap",))
            (self.imported if importing else self.read).add(file)
            self.stamps.setdefault(file, str(stamp(file)))

    def _change(self, event: str, *arguments: Any) -> None:
        verb, places = _CHANGES[event]
        for place, under in places.items():
            path = _located(arguments[place], None if under is None else arguments[under])
            if not (self.is_scratch(path) or (event == "os.mkdir" and path.exists())):
                bypasses.block(f"{verb} {path} ({event})")


def _located(file: Any, folder: int | None) -> Path:
    """Resolve the path of a directory entry, without following it if it is a link."""
    if isinstance(file, int):
        return descriptors.path_of(file)
    base = Path() if folder is None or folder < 0 else descriptors.path_of(folder)
    path = base / os.fsdecode(file)
    return path.parent.resolve() / path.name


def _forbid(event: str, *arguments: Any) -> None:
    bypasses.block(f"{_FORBIDDEN[event](*arguments)} ({event})")


def _kill(event: str, process: int, number: int) -> None:
    if number and process != os.getpid():
        bypasses.block(f"signal process {process} ({event})")


def _send_message(event: str, _: object, address: object) -> None:
    if address is not None:
        bypasses.block(f"send to {_address(address)} ({event})")


def _address(address: object) -> str:
    parts = address[:2] if isinstance(address, tuple) else [address]
    return ":".join(os.fsdecode(p) if isinstance(p, bytes) else str(p) for p in parts if p)
