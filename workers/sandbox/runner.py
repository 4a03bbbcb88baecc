"""The child's main program. It is passed as source, and imports only the standard library.

It reads requests from one pipe and writes replies to another, as lines of JSON, so that prints
cannot be taken for replies:

    request: [modules, entry], then [function, arguments] any number of times
    reply:   [null, result] or [fault, message]; the first, unasked, says that Python is up

The audit hook turns an attempt to reach outside into a clear message. It is no defence: code that
sets out to get past it can, and then meets the namespaces and the system call filter.
"""

import builtins
import json
import os
import resource
import signal
import sys
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType

PACKAGE = "program"
MESSAGE_CHARACTERS = 400
READS = frozenset({"open", "os.listdir", "os.scandir"})
FORBIDDEN = {
    event: action
    for action, events in {
        "use the network": "socket.__new__ socket.getaddrinfo socket.gethostbyname "
        "socket.gethostbyaddr socket.getnameinfo",
        "start a process": "os.exec os.fork os.forkpty os.posix_spawn os.system subprocess.Popen",
        "start a thread": "_thread.start_new_thread _thread.start_joinable_thread",
        "signal a process": "os.kill os.killpg",
        "change a file": "os.chmod os.chown os.link os.mkdir os.remove os.rename os.rmdir "
        "os.symlink os.truncate os.utime",
        "change its limits": "resource.setrlimit resource.prlimit",
    }.items()
    for event in events.split()
}

encode = json.JSONEncoder(separators=(",", ":")).encode


class SourceImporter:
    """Imports the package's modules from the strings that the parent sent."""

    def __init__(self, modules: dict[str, str]) -> None:
        self._sources = {PACKAGE: ""} | {f"{PACKAGE}.{k}": v for k, v in modules.items()}

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in self._sources:
            return None
        is_package = any(other.startswith(f"{name}.") for other in self._sources)
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        file = module.__name__.replace(".", "/") + ".py"
        exec(compile(self._sources[module.__name__], file, "exec"), vars(module))


def locate(stack: list[tuple[FrameType, int]]) -> str:
    """Name the innermost line of loaded code. Python's own files are absolute or in brackets."""
    for frame, line in reversed(stack):
        if not frame.f_code.co_filename.startswith(("/", "<")):
            return f" ({frame.f_code.co_filename}:{line})"
    return ""


def describe(error: BaseException) -> str:
    if isinstance(error, SyntaxError) and error.lineno:
        return f"{type(error).__name__}: {error.msg} ({error.filename}:{error.lineno})"
    stack = []
    entry = error.__traceback__
    while entry:
        stack.append((entry.tb_frame, entry.tb_lineno))
        entry = entry.tb_next
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return text[:MESSAGE_CHARACTERS] + locate(stack)


def flush_prints() -> None:
    """Make prints count against the call that made them."""
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream and not stream.closed:
            stream.flush()


class Runner:
    def __init__(
        self,
        requests: int,
        replies: int,
        memory_bytes: int,
        seconds: float,
        load_seconds: float,
        folders: list[str],
    ) -> None:
        sys.path += folders
        self._requests = os.fdopen(requests, "rb")
        self._replies = os.fdopen(replies, "wb")
        self._memory_bytes = memory_bytes
        self._seconds = seconds
        self._load_seconds = load_seconds
        self._library = tuple(os.path.normpath(folder) + "/" for folder in sys.path)
        self._entry: ModuleType | None = None

    def serve(self) -> None:
        # Encoded now, since there may be no memory to do it with later.
        exhausted = self._line("memory", f"the code used over {self._memory_bytes >> 20} MiB")
        self._send(self._line(None, None))
        try:
            self._confine()
            for request in self._requests:
                # The parent keeps the time. This alarm ends a loop that has outlived the parent.
                seconds = self._seconds if self._entry else self._load_seconds
                signal.setitimer(signal.ITIMER_REAL, seconds + 1)
                reply = self._answer(request)
                flush_prints()
                signal.setitimer(signal.ITIMER_REAL, 0)
                self._send(reply)
        except MemoryError:
            self._send(exhausted)
        os._exit(0)

    def _confine(self) -> None:
        os.environ.clear()
        vars(builtins).update(exit=sys.exit, quit=sys.exit)  # As `site` would, had it run.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
        if sys.platform == "linux":  # macOS refuses this limit.
            resource.setrlimit(resource.RLIMIT_AS, (self._memory_bytes, self._memory_bytes))
        sys.addaudithook(self._audit)

    def _answer(self, request: bytes) -> bytes:
        try:
            first, second = json.loads(request)
            if self._entry:
                return self._line(None, getattr(self._entry, first)(*second))
            sys.meta_path.insert(0, SourceImporter(first))
            self._entry = getattr(__import__(f"{PACKAGE}.{second}"), second)
            return self._line(None, None)
        except MemoryError:
            raise
        except SystemExit as error:
            return self._line("crash", f"the code exited: {describe(error)}")
        except BaseException as error:  # noqa: BLE001
            return self._line("error", describe(error))

    def _audit(self, event: str, arguments: tuple[object, ...]) -> None:
        if event in FORBIDDEN:
            self._forbid(FORBIDDEN[event])
        elif event in READS:
            if arguments[1:] == ("rb", 0):
                # The compiler itself, looking for the line to quote in a syntax error or warning.
                raise FileNotFoundError
            path = os.path.normpath(str(arguments[0]))
            writes = event == "open" and int(str(arguments[2])) & (os.O_WRONLY | os.O_RDWR)
            if writes or not f"{path}/".startswith(self._library):
                self._forbid(f"open {path[:MESSAGE_CHARACTERS]!r}")

    def _forbid(self, action: str) -> None:
        """Report a forbidden action and exit, since the code could swallow an exception."""
        stack: list[tuple[FrameType, int]] = []
        frame: FrameType | None = sys._getframe()
        while frame:
            stack.insert(0, (frame, frame.f_lineno))
            frame = frame.f_back
        self._send(self._line("forbidden", f"the code tried to {action}{locate(stack)}"))
        os._exit(0)

    def _line(self, fault: str | None, value: object) -> bytes:
        return encode([fault, value]).encode("ascii") + b"\n"

    def _send(self, line: bytes) -> None:
        self._replies.write(line)
        self._replies.flush()


if __name__ == "__main__":
    Runner(*json.loads(sys.argv[1])).serve()
