"""Runs a Python program to its end, with arguments and standard streams, under limits."""

import errno
import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from minutebook.memory.sandbox import Limits, Output
from minutebook.workers.sandbox.interpreter import (
    ENVIRONMENT,
    FLAGS,
    PYTHON,
    StartError,
    fatal_signal,
)

_STARTED = b"\x02"
_LARGEST_FILE = 64 << 20
# Its first byte tells a program that failed from a sandbox that never came up.
_CONFINE = f"""
import os, resource, sys
memory, seconds = map(int, sys.argv[1:3])
limits = dict(CORE=0, NOFILE=64, FSIZE={_LARGEST_FILE}, CPU=seconds)
for name, limit in (limits | (dict(AS=memory) if sys.platform == "linux" else dict())).items():
    resource.setrlimit(getattr(resource, "RLIMIT_" + name), (limit, limit))
os.write(1, {_STARTED!r})
os.execv(sys.executable, [sys.executable, *sys.argv[3:]])
"""


def execute(
    folder: Path,
    arguments: Sequence[str],
    stdin: str,
    limits: Limits,
    *,
    wrapper: Sequence[str] = (),
    wrapper_fds: Sequence[int] = (),
) -> Output:
    """Run Python in a folder. Its streams are files, so the file size limit bounds them too."""
    caps = str(limits.memory_bytes), str(int(limits.seconds) + 1)
    command = [*wrapper, str(PYTHON), *FLAGS, "-c", _CONFINE, *caps, *FLAGS, *arguments]
    with ExitStack() as stack:
        given, out, err = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(3))
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        try:
            status = subprocess.run(
                command,
                stdin=given,
                stdout=out,
                stderr=err,
                cwd=folder,
                env=ENVIRONMENT,
                pass_fds=wrapper_fds,
                timeout=limits.seconds,
                start_new_session=True,
            ).returncode
        except subprocess.TimeoutExpired:
            status, cause = -signal.SIGKILL, f"The program ran for over {limits.seconds:g} seconds."
        except (OSError, ValueError) as error:
            if isinstance(error, OSError) and error.errno != errno.E2BIG:
                raise StartError(f"{command[0]}: {error.strerror}") from error
            # Its own arguments are too long, or hold a NUL.
            return Output(2, "", f"The program could not be started: {error}.")
        else:
            cause = _cause(status)
            if os.fstat(out.fileno()).st_size == 0:
                raise StartError(" ".join(_text(err, 0, limits).split()))
        errors = f"{_text(err, 0, limits)}{cause}"
        return Output(status, _text(out, len(_STARTED), limits), errors)


def _cause(status: int) -> str:
    number = fatal_signal(status)
    if number == signal.SIGSYS:
        return "The program made a forbidden system call. It may start no process or thread."
    if number:
        return f"The program was stopped: {signal.strsignal(number)}."
    return ""


def _text(file: IO[bytes], start: int, limits: Limits) -> str:
    data = os.pread(file.fileno(), limits.print_bytes + 1, start)
    cut = f"\n[cut off after {limits.print_bytes:,} bytes]" * (len(data) > limits.print_bytes)
    return data[: limits.print_bytes].decode(errors="replace") + cut
