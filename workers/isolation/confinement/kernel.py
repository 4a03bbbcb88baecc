"""Kernel restrictions, which also stop libraries in C that never reach the audit hook.

Each restriction holds for the calling thread and those that it starts. One that the kernel lacks is
left out.
"""

import ctypes
import mmap
import os
import platform
import signal
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from minutebook.workers.isolation.confinement import bypasses
from minutebook.workers.sandbox import seccomp

_SET_NO_NEW_PRIVS, _SET_SECCOMP, _FILTER_MODE = 38, 22, 2
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_WRITE_FILE, _MAKE_AND_REMOVE, _REFER, _TRUNCATE = 1 << 1, 0x1FF0, 1 << 13, 1 << 14
_SIGNALS = 1 << 1
_MAP_FIXED = 0x10
_LARGEST_COPY = 64 << 20


def restrict(writable: Iterable[Path]) -> None:
    """From now on connect to nothing, run no program, and write only under these folders."""
    if not _is_supported():
        return
    # Or else glibc would connect to a daemon to look up a user, and seem to bypass the recorder.
    if configure := getattr(_libc(), "__nss_configure_lookup", None):
        for database in (b"passwd", b"group"):
            configure(database, b"files")
    _unshare_memory()
    _libc().prctl(_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    _landlock(writable)
    _filter(seccomp.rerun_filter(platform.machine()))


def report_connections() -> None:
    """Also report each attempt to connect. Threads that a module has started fail silently."""
    if _is_supported():
        action = "connect to a database or another server (connect)"
        signal.signal(signal.SIGSYS, lambda _, frame: bypasses.report_signalled(action, frame))
        _filter(seccomp.connect_trap(platform.machine()))


def _is_supported() -> bool:
    return sys.platform == "linux" and platform.machine() in seccomp.MACHINES


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _filter(program: bytes) -> None:
    instructions = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(instructions))
    _libc().prctl(_SET_SECCOMP, ctypes.c_ulong(_FILTER_MODE), header)


def _landlock(writable: Iterable[Path]) -> None:
    version = _syscall(_CREATE_RULESET, 0, 0, _ASK_VERSION)
    if version < 2:  # The first forbids all renaming between folders, even within scratch.
        return
    on_files = _WRITE_FILE | (_TRUNCATE if version >= 3 else 0)
    on_folders = on_files | _MAKE_AND_REMOVE | _REFER
    handled = struct.pack("QQQ", on_folders, 0, _SIGNALS if version >= 6 else 0)
    ruleset = _syscall(_CREATE_RULESET, handled, len(handled), 0)
    for path, rights in {Path(os.devnull): on_files, **dict.fromkeys(writable, on_folders)}.items():
        fd = os.open(path, os.O_RDONLY)
        _syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, fd), 0)
        os.close(fd)
    _syscall(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _syscall(*arguments: int | bytes) -> int:
    return int(_libc().syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)))


def _unshare_memory() -> None:
    """Copy each file mapping that a fork shares with its parent, or make a large one read-only."""
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        span, rights = line.split()[:2]
        if rights != b"rw-s":
            continue
        start, end = (int(address, 16) for address in span.split(b"-"))
        region = ctypes.c_void_p(start), ctypes.c_size_t(end - start)
        _libc().mprotect(*region, mmap.PROT_READ)
        if end - start <= _LARGEST_COPY:
            with suppress(OSError), Path("/proc/self/mem").open("rb", buffering=0) as memory:
                held = os.pread(memory.fileno(), end - start, start)
                flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_FIXED
                _libc().mmap(*region, mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, ctypes.c_long())
                ctypes.memmove(start, held, len(held))
