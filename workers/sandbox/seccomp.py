"""System call filters, as the classic BPF programs that seccomp loads.

The sandbox's is what caps processes, since `RLIMIT_NPROC` does not bind root. It also closes the
ways to hold memory that `RLIMIT_AS` does not count, and kernel interfaces that plain computation
never needs.
"""

import errno
import struct
from collections.abc import Mapping

# Each call's number on x86-64 and on AArch64, which has no fork or vfork.
_FATAL = {
    "clone": (56, 220),
    "clone3": (435, 435),
    "fork": (57, None),
    "vfork": (58, None),
    "socketpair": (53, 199),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    "mq_open": (240, 180),
    "unshare": (272, 97),
    "setns": (308, 268),
    "ptrace": (101, 117),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "io_uring_setup": (425, 425),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
}
# These only fail, since libraries try them in passing: glibc opens a socket to look up a user.
_REFUSED = {
    "socket": (41, 198),
    "memfd_create": (319, 279),
    "prctl": (157, 167),  # It could cancel the parent-death signal.
}
_CONNECT = {"connect": (42, 203)}
_REFUSED_IN_RERUNS = _CONNECT | {
    "execve": (59, 221),
    "execveat": (322, 281),
    "io_uring_setup": (425, 425),  # It can connect too.
}

# The column in the tables above, and the kernel's AUDIT_ARCH constant.
MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_KILL, _TRAP, _FAIL, _ALLOW = 0x80000000, 0x00030000, 0x00050000 | errno.EPERM, 0x7FFF0000
_NUMBER_OFFSET, _ARCHITECTURE_OFFSET = 0, 4
_FIRST_X32_CALL = 0x40000000


def syscall_filter(machine: str, *, network: bool = False) -> bytes:
    refused = {name: row for name, row in _REFUSED.items() if not (network and name == "socket")}
    return _program(machine, {_KILL: _FATAL, _FAIL: refused})


def rerun_filter(machine: str) -> bytes:
    """Return the filter for a user's handler, which could otherwise reach Unix sockets."""
    return _program(machine, {_FAIL: _REFUSED_IN_RERUNS})


def connect_trap(machine: str) -> bytes:
    """Return a filter that raises SIGSYS in place of each `connect`."""
    return _program(machine, {_TRAP: _CONNECT})


def _program(machine: str, actions: Mapping[int, Mapping[str, tuple[int, int | None]]]) -> bytes:
    column, architecture = MACHINES[machine]
    # An instruction is (operation, how many to skip if true, how many if false, operand).
    program = [
        (_LOAD, 0, 0, _ARCHITECTURE_OFFSET),
        (_IF_EQUAL, 1, 0, architecture),
        (_RETURN, 0, 0, _KILL),
        (_LOAD, 0, 0, _NUMBER_OFFSET),
        (_IF_AT_LEAST, 0, 1, _FIRST_X32_CALL),
        (_RETURN, 0, 0, _KILL),
    ]
    for action, calls in actions.items():
        for numbers in calls.values():
            if (number := numbers[column]) is not None:
                program += [(_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, action)]
    program.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in program)
