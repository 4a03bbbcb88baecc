"""The parent's side: starts the runner, calls it, and holds it to its time and output limits."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import get_args

from minutebook.events.encoding import Json, decode, encode
from minutebook.memory.sandbox import Fault, Limits, SandboxError
from minutebook.workers.sandbox.interpreter import (
    ENVIRONMENT,
    FLAGS,
    PYTHON,
    StartError,
    fatal_signal,
)

_RUNNER = Path(__file__).with_name("runner.py").read_text(encoding="utf-8")
_FAULTS = get_args(Fault)
_START_SECONDS = 60.0
_EXIT_SECONDS = 1.0
_CHUNK_BYTES = 1 << 16
_MESSAGE_CHARACTERS = 600


class SandboxProcess:
    """A process that runs `runner.py`. One thread at a time may call it."""

    def __init__(
        self, process: subprocess.Popen[bytes], requests: int, replies: int, limits: Limits
    ) -> None:
        assert process.stdout
        self._process = process
        self._requests = requests
        self._replies = replies
        self._prints = process.stdout.fileno()
        self._limits = limits
        self._last_print = b""
        self._fatal_error: SandboxError | None = None
        self._poll = select.poll()
        self._poll.register(replies, select.POLLIN)
        self._poll.register(self._prints, select.POLLIN)
        os.set_blocking(requests, False)

    def load(self, modules: Mapping[str, str], entry: str) -> None:
        try:
            self._ask(b"", _START_SECONDS)
        except SandboxError as error:
            raise StartError(
                _one_line(self._last_print.decode(errors="replace")) or error
            ) from None
        self._ask(encode([dict(modules), entry]) + b"\n", _load_seconds(self._limits))

    def call(self, function: str, *arguments: Json) -> Json:
        return self._ask(encode([function, arguments]) + b"\n", self._limits.seconds)

    def _ask(self, request: bytes, seconds: float) -> Json:
        if self._fatal_error:
            raise SandboxError(self._fatal_error.fault, str(self._fatal_error))
        try:
            return _result(self._exchange(request, seconds))
        except SandboxError as error:
            if error.fault != "error":
                self._terminate(error)
            raise
        except BaseException:
            # The reply is still to come, and would be taken for the next call's.
            self._terminate(SandboxError("crash", "an earlier call was interrupted"))
            raise

    def _exchange(self, request: bytes, seconds: float) -> bytes:
        limits, deadline = self._limits, time.monotonic() + seconds
        unsent = self._send(memoryview(request))
        reply, printed = bytearray(), 0
        while not reply.endswith(b"\n"):
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                raise SandboxError("timeout", f"the code ran for over {seconds:g} seconds")
            closed = False
            for pipe, _ in self._poll.poll(remaining * 1000):
                if pipe == self._requests:
                    self._poll.unregister(pipe)
                    unsent = self._send(unsent)
                elif pipe == self._prints:
                    printed += self._drain()
                else:
                    chunk = os.read(pipe, _CHUNK_BYTES)
                    reply += chunk
                    closed = not chunk
            if printed > limits.print_bytes:
                raise SandboxError("output", f"the code printed over {limits.print_bytes:,} bytes")
            if len(reply) > limits.reply_bytes:
                raise SandboxError("output", f"the result is over {limits.reply_bytes:,} bytes")
            if closed:
                raise self._cause_of_exit()
        return bytes(reply)

    def _send(self, data: memoryview) -> memoryview:
        """Write what the pipe has room for, and return the rest."""
        try:
            data = data[os.write(self._requests, data) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            return data[:0]  # The reply pipe tells why.
        if data:
            self._poll.register(self._requests, select.POLLOUT)
        return data

    def _drain(self) -> int:
        chunk = os.read(self._prints, _CHUNK_BYTES)
        if chunk:
            self._last_print = (self._last_print + chunk)[-_MESSAGE_CHARACTERS:]
        else:
            self._poll.unregister(self._prints)
        return len(chunk)

    def _cause_of_exit(self) -> SandboxError:
        try:
            status = self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            return SandboxError("crash", "the code closed the pipe that carries its results")
        number = fatal_signal(status)
        if number == signal.SIGSYS:
            return SandboxError("forbidden", "the code made a forbidden system call")
        if number == signal.SIGALRM:
            return SandboxError(
                "timeout", f"the code ran for over {self._limits.seconds:g} seconds"
            )
        if number:
            return SandboxError("crash", f"the code crashed: {signal.strsignal(number)}")
        return SandboxError("crash", f"the code exited with status {status}")

    def _terminate(self, error: SandboxError) -> None:
        self._fatal_error = error
        _kill(self._process)


@contextmanager
def run(
    modules: Mapping[str, str],
    entry: str,
    limits: Limits,
    folders: Sequence[str] = (),
    *,
    wrapper: Sequence[str] = (),
    wrapper_fds: Sequence[int] = (),
) -> Iterator[SandboxProcess]:
    """Start the runner, under the `wrapper` command if there is one, and load the modules.

    `folders` hold the packages that it may import, at the paths where it will see them.
    """
    with ExitStack() as stack:
        # Linux signals "parent death" when the starting thread ends, so one is kept for the child.
        keeper = stack.enter_context(ThreadPoolExecutor(1, "sandbox"))
        with ExitStack() as theirs, ExitStack() as ours:
            their_requests, requests = os.pipe()
            replies, their_replies = os.pipe()
            for pipe in (their_requests, their_replies):
                theirs.callback(os.close, pipe)
            for pipe in (requests, replies):
                ours.callback(os.close, pipe)
            bounds = [limits.memory_bytes, limits.seconds, _load_seconds(limits)]
            settings = encode([their_requests, their_replies, *bounds, list(folders)])
            command = [*wrapper, str(PYTHON), *FLAGS, "-c", _RUNNER, settings.decode()]
            fds = [their_requests, their_replies, *wrapper_fds]
            process = keeper.submit(_spawn, command, fds).result()
            stack.callback(_reap, process)
            stack.enter_context(ours.pop_all())
        child = SandboxProcess(process, requests, replies, limits)
        child.load(modules, entry)
        yield child


def _load_seconds(limits: Limits) -> float:
    return limits.load_seconds or limits.seconds


def _spawn(command: Sequence[str], fds: Sequence[int]) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=fds,
            cwd="/",
            env=ENVIRONMENT,
            start_new_session=True,
        )
    except OSError as error:
        raise StartError(f"{command[0]}: {error.strerror}") from error


def _reap(process: subprocess.Popen[bytes]) -> None:
    """Let the runner see its pipes close and exit, so that a wrapper collects it; or kill it."""
    with process:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_EXIT_SECONDS)
        _kill(process)


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _result(line: bytes) -> Json:
    """Read a reply. The code can write to the pipe too, so nothing about it is assumed."""
    with suppress(ValueError, RecursionError):
        match decode(line):
            case [None, result]:
                return result
            case [fault, str(message)] if fault in _FAULTS:
                raise SandboxError(fault, _one_line(message))
    raise SandboxError("crash", "the code sent back something that is not a result")


def _one_line(text: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text[:_MESSAGE_CHARACTERS])
    return " ".join(printable.split())
