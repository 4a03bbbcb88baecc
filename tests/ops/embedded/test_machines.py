"""The embedded services as other users, in a container's confinement, and on a full disk."""

import ctypes
import os
import platform
import shutil
import struct
import sys

import psutil
import pytest

from minutebook.ops.embedded.programs import program
from tests.ops.processes import as_ordinary_user, command, output_of, query, unshared

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux namespaces")

UNSHARE_CALL = {"x86_64": 272, "aarch64": 97}.get(platform.machine())
DOCKER_CAPABILITIES = "-all,+chown,+dac_override,+fowner,+kill,+setgid,+setuid,+setpcap,+setfcap"

SURVIVE_A_KILL = """
    import psycopg
    from tests.ops.processes import family, kill, query, survivors
    query(embedded.database(), "CREATE TABLE IF NOT EXISTS kept AS SELECT 42")
    processes = family(embedded, "postgres")
    kill(processes[0])
    print(query(embedded.database(), "TABLE kept"))
    processes += family(embedded, "postgres")
    embedded.stop()
    assert survivors(processes) == []
"""
REPORT_REFUSAL = """
    from minutebook.ops.errors import SetupError
    try:
        embedded.database()
    except SetupError as error:
        print(error)
"""


def forbid_namespaces():
    """Make unshare(2) fail with EPERM in this process and its children, as Docker's filter does."""
    load_call, jump_if_equal, answer, eperm, allow = 0x20, 0x15, 0x06, 0x50001, 0x7FFF0000
    rules = [
        (load_call, 0, 0, 0),
        (jump_if_equal, 0, 1, UNSHARE_CALL),
        (answer, 0, 0, eperm),
        (answer, 0, 0, allow),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
    set_no_new_privs, set_seccomp, filter_mode = 38, 22, 2
    prctl = ctypes.CDLL(None).prctl
    assert prctl(set_no_new_privs, 1, 0, 0, 0) == 0
    header = struct.pack("HP", len(rules), ctypes.addressof(code))
    assert prctl(set_seccomp, filter_mode, header, 0, 0) == 0


def test_an_ordinary_user(home, pytestconfig):
    program("postgres")
    arguments = [*as_ordinary_user(), *command(home, SURVIVE_A_KILL)]
    assert output_of(arguments, cwd=pytestconfig.rootpath) == "42"


@pytest.mark.skipif(
    os.geteuid() != 0 or not UNSHARE_CALL or not shutil.which("setpriv"), reason="needs root"
)
def test_root_where_namespaces_are_forbidden_and_then_where_they_are_not(
    home, embedded, pytestconfig
):
    program("postgres")
    arguments = ["setpriv", f"--bounding-set={DOCKER_CAPABILITIES}", *command(home, SURVIVE_A_KILL)]
    assert output_of(arguments, cwd=pytestconfig.rootpath, preexec_fn=forbid_namespaces) == "42"
    assert (home / "postgres/data").owner() == "nobody"
    assert query(embedded.database(), "TABLE kept") == 42
    assert psutil.Process(embedded.status()["postgres"].pid).username() == "nobody"


def test_an_unwritable_home_is_explained(home):
    home.mkdir(mode=0o500)
    assert output_of([*as_ordinary_user(), *command(home, REPORT_REFUSAL)]) == (
        f"Cannot use {home}: Permission denied. "
        "Make it a writable folder, or set MINUTEBOOK_HOME to another folder."
    )


@pytest.mark.parametrize("size", ["4k", "8m"])
def test_a_full_disk_is_explained(home, size):
    program("postgres")
    home.mkdir()
    mount = f'mount -t tmpfs -o size={size} none "$0" && exec "$@"'
    small_disk = [*unshared("--map-root-user", "--mount"), "sh", "-c", mount, home]
    assert output_of([*small_disk, *command(home, REPORT_REFUSAL)]) == (
        f"Cannot start postgres: the disk that holds {home} is full. "
        "Free some space, or set MINUTEBOOK_HOME to another folder."
    )
