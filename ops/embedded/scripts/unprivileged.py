"""A script for root on Linux: `unprivileged.py FOLDER COMMAND...` becomes COMMAND, as `nobody`.

Postgres refuses to run as root, yet must reach programs and data below folders that only root may
enter. In a user namespace, root merely goes by another number and the files stay root's. Where
namespaces are forbidden, as in Docker, the process really changes user: it is given FOLDER, and
keeps the one capability that passes closed folders.
"""

import ctypes
import os
import pwd
import sys
from pathlib import Path

CLONE_NEWUSER = 0x10000000
CAPABILITY_VERSION_3 = 0x20080522
CAP_DAC_OVERRIDE = 1
PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP = 28, 4
PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE = 47, 2


def main(folder: Path, command: list[str]) -> None:
    user = pwd.getpwnam("nobody")
    if namespace_works(user, folder, command[0]):
        enter_namespace(user)
    else:
        change_owner(folder, user)
        change_user(user)
    os.execv(command[0], command)


def namespace_works(user: pwd.struct_passwd, folder: Path, program: str) -> bool:
    """Test a user namespace in a child process, because a process cannot leave one again."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    works = False
    try:
        enter_namespace(user)
        works = os.access(folder, os.W_OK) and os.access(program, os.X_OK)
    finally:
        os._exit(0 if works else 1)


def enter_namespace(user: pwd.struct_passwd) -> None:
    group = os.getegid()
    call("unshare", CLONE_NEWUSER)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user.pw_uid} 0 1")
    Path("/proc/self/gid_map").write_text(f"{user.pw_gid} {group} 1")


def change_owner(folder: Path, user: pwd.struct_passwd) -> None:
    if folder.stat().st_uid != user.pw_uid:
        # The folder comes last, so that an interrupted pass is made again.
        for path in (*folder.rglob("*"), folder):
            os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)


def change_user(user: pwd.struct_passwd) -> None:
    # Without this bit, setuid clears the capabilities and access(2) ignores them.
    call("prctl", PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP, 0, 0, 0)
    os.setgroups([])
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    header = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0)
    effective_permitted_inheritable = (ctypes.c_uint32 * 6)(*[1 << CAP_DAC_OVERRIDE] * 3)
    call("capset", ctypes.addressof(header), ctypes.addressof(effective_permitted_inheritable))
    call("prctl", PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_DAC_OVERRIDE, 0, 0)


def call(function: str, *arguments: int) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    if libc[function](*map(ctypes.c_ulong, arguments)) != 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), sys.argv[2:])
    except (OSError, KeyError) as error:
        sys.exit(f"error: Postgres refuses root, and root could not become 'nobody' ({error})")
