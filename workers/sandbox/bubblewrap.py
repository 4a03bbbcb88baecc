"""The real sandbox: new namespaces that hold the Python runtime, read-only, and nothing else."""

import os
import platform
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from minutebook.events.errors import MinutebookError
from minutebook.memory.sandbox import Access, Limits, Output, Process
from minutebook.workers.sandbox.interpreter import PYTHON, StartError
from minutebook.workers.sandbox.oneshot import execute
from minutebook.workers.sandbox.packages import locate
from minutebook.workers.sandbox.process import run
from minutebook.workers.sandbox.seccomp import MACHINES, syscall_filter

_ISOLATION = (
    *("--unshare-all", "--die-with-parent", "--as-pid-1"),
    *("--cap-drop", "ALL"),
    *("--hostname", "sandbox"),
)
_SYSTEM_LIBRARIES = ("/usr/lib", "/usr/lib64", "/lib", "/lib64")
_PACKAGES, _FOLDER = "/packages", "/skill"
_SCRATCH_BYTES = 64 << 20
_NETWORK_FILES = (
    *("/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"),
    *("/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust", "/usr/share/ca-certificates"),
)


class Bubblewrap:
    def __init__(self, program: Path) -> None:
        self._program = program.absolute()

    @contextmanager
    def start(
        self, modules: Mapping[str, str], entry: str, limits: Limits, packages: Sequence[str] = ()
    ) -> Iterator[Process]:
        folders = [_PACKAGES] if packages else []
        with ExitStack() as stack:
            wrapper, fd = stack.enter_context(self._wrapper(list(_packages(packages))))
            yield stack.enter_context(
                run(modules, entry, limits, folders, wrapper=wrapper, wrapper_fds=[fd])
            )

    def execute(
        self, folder: Path, arguments: Sequence[str], stdin: str, access: Access, limits: Limits
    ) -> Output:
        options = list(_script_mounts(folder, access))
        with self._wrapper(options, network=access.network) as (wrapper, fd):
            return execute(folder, arguments, stdin, limits, wrapper=wrapper, wrapper_fds=[fd])

    def read_only(self, scratch: Path) -> list[str]:
        """Return a command prefix that makes all files read-only, except an empty `scratch`."""
        return [
            *(str(self._program), "--unshare-all", "--cap-drop", "ALL"),
            *("--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", str(scratch)),
            *("--chdir", str(Path.cwd()), "--"),
        ]

    @contextmanager
    def _wrapper(
        self, options: Sequence[str], *, network: bool = False
    ) -> Iterator[tuple[list[str], int]]:
        """Yield the command prefix that confines a program, and the pipe with its filter."""
        if sys.platform != "linux" or platform.machine() not in MACHINES:
            raise _unavailable("it needs Linux on x86-64 or AArch64")
        fd, writer = os.pipe()
        try:
            with os.fdopen(writer, "wb") as pipe:  # The filter is far less than a pipe holds.
                pipe.write(syscall_filter(platform.machine(), network=network))
            mounts = [*_runtime(), *options, "--remount-ro", "/"]
            yield [str(self._program), *_ISOLATION, *mounts, "--seccomp", str(fd), "--"], fd
        except StartError as error:
            raise _unavailable(error.cause) from error
        finally:
            os.close(fd)


@cache
def _runtime() -> tuple[str, ...]:
    """Return the arguments that mount the interpreter, its standard and shared libraries."""
    prefix = Path(sys.base_prefix).resolve()
    own = [prefix / name for name in sorted({"lib", sys.platlibdir})]
    arguments = ["--ro-bind", str(PYTHON), str(PYTHON)]
    for folder in dict.fromkeys([*map(Path, _SYSTEM_LIBRARIES), *own]):
        if folder.is_symlink() and str(folder.resolve()) in _SYSTEM_LIBRARIES:
            arguments += ["--symlink", str(folder.resolve()), str(folder)]
        elif folder.is_dir():
            arguments += ["--ro-bind", str(folder), str(folder)]
            for packages in folder.glob("python3*/*-packages"):
                if packages.resolve() == packages:
                    arguments += ["--tmpfs", str(packages), "--remount-ro", str(packages)]
    # Without /proc the loader cannot expand $ORIGIN, which is how some builds find libpython.
    arguments += ["--setenv", "LD_LIBRARY_PATH", ":".join(map(str, own))]
    return tuple(arguments)


def _packages(names: Sequence[str]) -> Iterator[str]:
    for path in locate(tuple(names)):
        yield from ("--ro-bind", str(path), f"{_PACKAGES}/{path.name}")


def _script_mounts(folder: Path, access: Access) -> Iterator[str]:
    yield from ("--size", str(_SCRATCH_BYTES), "--tmpfs", "/tmp")
    yield from ("--ro-bind", str(folder), _FOLDER, "--chdir", _FOLDER)
    for device in ("/dev/null", "/dev/urandom"):
        yield from ("--dev-bind", device, device)
    if access.network:
        yield "--share-net"
        for path in _NETWORK_FILES:
            yield from ("--ro-bind-try", path, path)
    modes = dict.fromkeys(access.readable, "--ro-bind-try")
    for path, mode in sorted((modes | dict.fromkeys(access.writable, "--bind-try")).items()):
        yield from (mode, path, path)


def _unavailable(cause: str) -> MinutebookError:
    return MinutebookError(
        f"The sandbox cannot start ({cause}). Run where bubblewrap may create user namespaces, "
        "or set MINUTEBOOK_SANDBOX=unsafe-none to run generated code without isolation."
    )
