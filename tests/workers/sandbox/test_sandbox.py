"""The contract that both sandboxes keep."""

import math
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from minutebook.events.encoding import encode
from minutebook.events.errors import MinutebookError
from minutebook.memory.sandbox import Access, Limits, SandboxError
from minutebook.ops.embedded.programs import program
from minutebook.workers.sandbox import Bubblewrap, Unconfined

LIMITS = Limits(memory_bytes=128 << 20, reply_bytes=4 << 20, print_bytes=200_000)
MODULES = {
    "main": """
from .helper import echo

def run(source):
    names = {}
    exec(compile(source, "executable.py", "exec"), names)
    return names.get("result")
""",
    "helper": "def echo(value): return value",
}
LIBC = "import ctypes; libc = ctypes.CDLL(None)\n"


@pytest.fixture(scope="module")
def bubblewrap():
    return Bubblewrap(program("bwrap"))


@pytest.fixture(params=["bubblewrap", "unconfined"])
def sandbox(request):
    return Unconfined() if request.param == "unconfined" else request.getfixturevalue("bubblewrap")


@pytest.fixture
def process(sandbox):
    with sandbox.start(MODULES, "main", LIMITS) as process:
        yield process


@pytest.fixture
def confined(bubblewrap):
    with bubblewrap.start(MODULES, "main", LIMITS) as process:
        yield process


def failure(process, source):
    with pytest.raises(SandboxError) as caught:
        process.call("run", source)
    assert str(caught.value).isprintable()
    return caught.value.fault, str(caught.value)


@contextmanager
def unvisited_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_values_cross_unchanged(process):
    value = ["a\0b\n", "\ud83d", math.nan, -math.inf, -0.0, 1e22, 2**63, {"é": None}, "x" * 10**6]
    assert encode(process.call("echo", value)) == encode(value)
    assert process.call("run", "result = (1, (2,))") == [1, [2]]


def test_prints_are_not_replies_and_are_counted_per_call(process):
    for _ in range(3):
        assert process.call("run", "print('[null,1]\\n' * 15_000); result = 2") == 2


def test_the_standard_library_imports_and_nothing_else_does(process):
    names = (
        "collections dataclasses decimal hashlib heapq random re statistics typing uuid zoneinfo"
    )
    source = f"import {', '.join(names.split())}\nresult = str(decimal.Decimal(1) / 4)"
    assert process.call("run", source) == "0.25"
    assert "ModuleNotFoundError" in failure(process, "import pytest")[1]


def test_code_may_format_its_own_tracebacks_and_warn(process):
    source = """
import json, traceback, warnings
warnings.warn("careful")
1 is 1
try: json.loads("")
except ValueError: result = traceback.format_exc()
"""
    assert "JSONDecodeError" in process.call("run", source)


def test_there_is_no_environment_and_hashes_repeat(sandbox, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "marmot")
    seen = []
    for _ in range(2):
        with sandbox.start(MODULES, "main", LIMITS) as process:
            seen.append(process.call("run", "import os; result = hash('a'), dict(os.environ)"))
    assert seen[0] == seen[1]
    assert seen[0][1] == {}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f():\n  1 / 0\nf()", "ZeroDivisionError: division by zero (executable.py:2)"),
        ("\ndef (", "SyntaxError: invalid syntax (executable.py:2)"),
        ("raise ValueError('a\\n\\x1bb')", "ValueError: a b (executable.py:1)"),
        ("raise ValueError('a' * 10**6)", "a (executable.py:1)"),
        ("import json\njson.loads('')", "(char 0) (executable.py:2)"),
        ("def f(): f()\nf()", "RecursionError"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("result = {1}", "set is not JSON serializable"),
    ],
)
def test_an_exception_names_its_line_and_the_process_lives_on(process, source, message):
    fault, text = failure(process, source)
    assert fault == "error"
    assert message in text
    assert process.call("echo", 1) == 1


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("exit(3)", "crash"),
        ("import os; os._exit(0)", "crash"),
        ("import os; os.abort()", "crash"),
        ("import ctypes; ctypes.string_at(0)", "crash"),
        ("import os, sys, json; os.write(json.loads(sys.argv[1])[1], b'junk\\n')", "crash"),
        ("while True: print('x' * 99)", "output"),
        ("import sys\nwhile True: print('x' * 99, file=sys.stderr)", "output"),
        ("result = 'x' * (5 << 20)", "output"),
        ("bytearray(1 << 30)", "memory"),
        ("hoard = []\nwhile True: hoard.append(str(len(hoard)) * 9)", "memory"),
        ("import os; os.fork()", "forbidden"),
        ("import subprocess, sys; subprocess.run([sys.executable, '-V'])", "forbidden"),
        ("import resource as r; r.setrlimit(r.RLIMIT_AS, (-1, -1))", "forbidden"),
    ],
)
def test_misbehaviour_is_a_fault_that_ends_the_process(process, source, fault):
    assert failure(process, source)[0] == fault
    assert failure(process, "result = 1")[0] == fault


@pytest.mark.parametrize("source", ["while True: pass", "import time; time.sleep(600)"])
def test_a_call_has_a_time_limit(sandbox, source):
    with sandbox.start(MODULES, "main", Limits(seconds=0.5)) as process:
        assert failure(process, source) == ("timeout", "the code ran for over 0.5 seconds")


@pytest.mark.parametrize(
    "deed", ["open(path).read()", "open(path, 'w')", "os.remove(path)", "os.listdir(folder)"]
)
def test_touching_a_file_fails_even_if_the_code_hides_it(process, tmp_path, deed):
    path = tmp_path / "private"
    path.write_text("marmot")
    source = f"import os; path, folder = '{path}', '{tmp_path}'\ntry: {deed}\nexcept: pass"
    fault, message = failure(process, source)
    assert fault == "forbidden"
    assert message.endswith("(executable.py:2)")
    assert path.read_text() == "marmot"


def test_opening_a_socket_fails_even_if_the_code_hides_it(process):
    with unvisited_port() as port:
        source = f"import socket\ntry: socket.socket().connect(('127.0.0.1', {port}))\nexcept: pass"
        message = "the code tried to use the network (executable.py:2)"
        assert failure(process, source) == ("forbidden", message)


def test_a_module_that_does_not_load_fails_the_start(sandbox):
    with pytest.raises(SandboxError, match=r"NameError.*main\.py:1"), ExitStack() as stack:
        stack.enter_context(sandbox.start({"main": "nonsense"}, "main", LIMITS))


def test_nothing_is_left_behind(sandbox):
    me = psutil.Process()
    children, descriptors = set(me.children(recursive=True)), me.num_fds()
    with sandbox.start(MODULES, "main", LIMITS) as process:
        assert set(me.children(recursive=True)) > children
        failure(process, "while True: print('x' * 99)")
    assert set(me.children(recursive=True)) <= children
    assert me.num_fds() <= descriptors


def test_it_outlives_the_thread_that_started_it(sandbox):
    started = []
    with ExitStack() as stack:
        manager = sandbox.start(MODULES, "main", LIMITS)
        thread = threading.Thread(target=lambda: started.append(stack.enter_context(manager)))
        thread.start()
        thread.join()
        assert started[0].call("run", "import time; time.sleep(0.2); result = 1") == 1


@pytest.mark.parametrize(
    ("opening", "seconds"), [("Bubblewrap(Path(sys.argv[1]))", 120), ("Unconfined()", 2)]
)
def test_a_busy_child_does_not_outlive_a_killed_parent(opening, seconds):
    script = f"""
import sys, threading
from pathlib import Path
from minutebook.memory.sandbox import Limits
from minutebook.workers.sandbox import Bubblewrap, Unconfined
with {opening}.start({MODULES!r}, "main", Limits(seconds={seconds})) as process:
    threading.Timer(0.2, print, ["busy"], dict(flush=True)).start()
    process.call("run", "import time; time.sleep(100)")
"""
    with psutil.Popen(
        [sys.executable, "-c", script, program("bwrap")], stdout=subprocess.PIPE
    ) as p:
        assert p.stdout.readline() == b"busy\n"
        children = p.children(recursive=True)
        p.kill()
    assert children
    _, left = psutil.wait_procs(children, timeout=20)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in left)


class TestTheWall:
    """What the audit hook does not see."""

    def test_files_are_out_of_sight(self, confined, tmp_path):
        path = tmp_path / "private"
        path.write_text("marmot")
        source = f"{LIBC}result = libc.open(b'{path}', 0) >= 0"
        assert confined.call("run", source) is False
        with Unconfined().start(MODULES, "main", LIMITS) as unconfined:
            assert unconfined.call("run", source) is True

    def test_installed_packages_are_out_of_sight(self, confined):
        source = f"import os; result = os.path.exists({pytest.__file__!r})"
        assert confined.call("run", source) is False

    def test_every_mount_is_read_only(self, confined):
        source = """
import os
folders = "/", os.path.dirname(os.__file__)
result = [bool(os.statvfs(folder).f_flag & os.ST_RDONLY) for folder in folders]
"""
        assert confined.call("run", source) == [True, True]

    @pytest.mark.parametrize("call", ["socket(2, 1, 0)", "memfd_create(b'x', 0)"])
    def test_the_kernel_refuses(self, confined, call):
        assert confined.call("run", f"{LIBC}result = libc.{call}") == -1

    @pytest.mark.parametrize(
        "source", [f"{LIBC}libc.fork()", "import threading as t; t.Thread().start()"]
    )
    def test_there_is_only_one_process_and_thread(self, confined, source):
        assert failure(confined, source)[0] == "forbidden"


@pytest.mark.parametrize(
    ("script", "cause"),
    [(None, "No such file"), ("echo 'bwrap: no new namespaces' >&2; exit 1", "no new namespaces")],
)
def test_a_bubblewrap_that_cannot_work_names_the_cause_and_the_way_out(tmp_path, script, cause):
    path = tmp_path / "bwrap"
    if script:
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
    expected = f"{cause}.*MINUTEBOOK_SANDBOX=unsafe-none"
    with pytest.raises(MinutebookError, match=expected), ExitStack() as stack:
        stack.enter_context(Bubblewrap(path).start(MODULES, "main", LIMITS))
    with pytest.raises(MinutebookError, match=expected):  # It is no failure of the program's.
        Bubblewrap(path).execute(tmp_path, ["-c", "pass"], "", Access(), LIMITS)


@pytest.mark.parametrize("argument", ["a\0b", "x" * (4 << 20)], ids=["NUL", "too long"])
def test_an_argument_that_cannot_be_passed_is_the_programs_failure(sandbox, tmp_path, argument):
    output = sandbox.execute(tmp_path, ["-c", "pass", argument], "", Access(), LIMITS)
    assert (output.status, "could not be started" in output.stderr) == (2, True)
