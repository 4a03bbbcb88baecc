"""Snapshots of real projects. Each is loaded in a process of its own, as a user's would be."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.metadata import version
from textwrap import dedent

import pytest

from minutebook.events.errors import MinutebookError
from minutebook.memory.decisions.code import (
    Snapshot,
    SnapshotTracker,
    checkout,
    has_changed,
    library_changes,
)
from minutebook.memory.decisions.code.snapshot import MAX_BYTES
from minutebook.memory.schemas import solver

TRACK = """
from minutebook.memory.decisions.code import SnapshotTracker
tracker = SnapshotTracker(handle, globals().get("FILES", ()))
"""
REPORT = """
import dataclasses, json
print(json.dumps(dataclasses.asdict(bot.tracker.snapshot())))
"""


class Project:
    def __init__(self, root):
        self.root = root

    def write(self, files):
        for path, content in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            data = content if isinstance(content, bytes) else dedent(content).encode()
            (self.root / path).write_bytes(data)

    def snapshot(self, main="import bot", path=(), script="main.py"):
        self.write({script: dedent(main) + REPORT})
        return Snapshot(**json.loads(python([script], self.root, path)))

    def git(self, *arguments):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments]
        return subprocess.check_output(command, cwd=self.root, text=True).strip()


def python(arguments, cwd, path=()):
    searched = os.pathsep.join([*map(str, path), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {"PYTHONPATH": searched}
    return subprocess.check_output(
        [sys.executable, *arguments], cwd=cwd, env=environment, text=True
    )


def rerun(snapshot, folder, module="bot"):
    laid = checkout(snapshot, folder)
    code = f"import {module} as bot; print(ascii(bot.handle()))"
    return python(["-P", "-c", code], laid.cwd, laid.import_paths).strip()


def stored(snapshot):
    return set(snapshot.contents())


def handle():
    """A handler for the tests that need no process of their own."""


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return Project(tmp_path / "project")


def test_only_what_the_handler_reaches_is_stored_and_it_runs_once_all_is_gone(project, tmp_path):
    project.write(
        {
            "bot.py": """
from typing import TYPE_CHECKING
import httpx, prompts
from shop.orders import total
if TYPE_CHECKING:
    import main
def handle():
    from spaces.inner import lazy
    return prompts.WORD, total(), lazy.VALUE
"""
            + TRACK,
            "prompts.py": b"# coding: latin-1\r\nWORD = 'caf\xe9'\r\n",
            "shop/__init__.py": "",
            "shop/orders.py": "from . import tax\nfrom .rates import RATE\ntotal = lambda: RATE",
            "shop/tax.py": "",
            "shop/rates.py": "RATE = 2",
            "shop/customers.py": "",
            "spaces/inner/lazy.py": "VALUE = 3",
            "private.py": "",
        }
    )
    snapshot = project.snapshot(
        "import __main__, private, shop.customers, bot\nbot.hook = __main__"
    )
    assert stored(snapshot) == {
        *("bot.py", "prompts.py", "spaces/inner/lazy.py"),
        *("shop/__init__.py", "shop/orders.py", "shop/tax.py", "shop/rates.py"),
    }
    assert {"httpx", "httpcore", "h11", "minutebook"} <= set(snapshot.libraries)
    assert not {"pytest", "rich"} & set(snapshot.libraries)
    assert not has_changed(snapshot)
    shutil.rmtree(project.root)
    os.chdir(tmp_path)
    assert has_changed(snapshot)
    assert rerun(snapshot, tmp_path / "scratch") == r"('caf\xe9', 2, 3)"


def test_dynamic_imports_are_stored_as_they_were_loaded(project):
    project.write(
        {
            "bot.py": """
from importlib import import_module
early = "".join(["ear", "ly"])
import_module(early)
def handle(name):
    import_module(f"plugins.{early}")
    import_module(name)
"""
            + TRACK,
            **dict.fromkeys(["early.py", "late.py", "other.py", "plugins/early.py"], "OLD = 1"),
        }
    )
    snapshot = project.snapshot("""
        import pathlib, plugins.early, bot
        pathlib.Path("early.py").write_text("NEW = 1")
        first = bot.tracker.snapshot()
        import other
        assert bot.tracker.snapshot() is first and "late" not in first.modules
        bot.handle("late")
        pathlib.Path("late.py").unlink()
    """)
    assert stored(snapshot) == {"bot.py", "early.py", "late.py", "plugins/early.py"}
    assert snapshot.modules["early"] == snapshot.modules["late"] == "OLD = 1"


def test_a_closure_names_its_modules_but_not_whoever_made_it(project):
    project.write(
        {
            "bot.py": """
from minutebook.memory.decisions.code import SnapshotTracker
def make(tool):
    def handle():
        return tool()
    return SnapshotTracker(handle)
""",
            "tools.py": "def look(): ...",
            "other.py": "",
        }
    )
    snapshot = project.snapshot("import bot, tools, other\nbot.tracker = bot.make(tools.look)")
    assert stored(snapshot) == {"bot.py", "tools.py"}


def test_a_script_is_stored_under_its_own_name(project):
    project.write({"jobs/prompts.py": ""})
    main = f"import sys, prompts\ndef handle(): ...\n{TRACK}\nbot = sys.modules[__name__]"
    snapshot = project.snapshot(main, script="jobs/run.py")
    assert snapshot.paths == {"run": "run.py", "prompts": "prompts.py"}


def test_a_handler_without_a_file_stores_the_modules_that_it_uses(project):
    project.write({"prompts.py": ""})
    cell = f"import sys, prompts\ndef handle(): ...\n{TRACK}\nbot = sys.modules[__name__]{REPORT}"
    assert json.loads(python(["-c", cell], project.root))["paths"] == {"prompts": "prompts.py"}


def test_a_src_layout_leaves_out_the_libraries_inside_its_folder(project, tmp_path):
    site = ".venv/lib/python3/site-packages"
    project.write(
        {
            "pyproject.toml": "",
            "src/app/__init__.py": "",
            "src/app/bot.py": """
import common, inside, vendored, pathlib
FILES = "prompts"
def handle():
    top = pathlib.Path(__file__).parents[2]
    names = sorted(path.name for path in pathlib.Path("prompts").iterdir())
    return names, (top / "prompts/a.bin").read_bytes(), (top / "undeclared").read_text()
"""
            + TRACK,
            "libs/common.py": "OLD = 1",
            "libs/vendored.py": "",
            "libs/vendored-1.2.dist-info/RECORD": "vendored.py,,\n",
            "libs/vendored-1.2.dist-info/METADATA": "Name: vendored\nVersion: 1.2\n",
            f"{site}/inside.py": "",
            "prompts/a.bin": b"\xff\x00\r\n",
            "undeclared": "old",
        }
    )
    path = [project.root / folder for folder in ("src", "libs", site)]
    snapshot = project.snapshot("from app import bot", path)
    assert stored(snapshot) == {
        *("src/app/__init__.py", "src/app/bot.py", "libs/common.py", "prompts/a.bin")
    }
    assert library_changes(snapshot) == ["vendored 1.2, now not installed"]
    project.write({"prompts/b.txt": ""})
    assert has_changed(snapshot)
    project.write({"prompts/a.bin": "", "undeclared": "new", "src/inside.py": ""})
    project.write({"src/common.py": "1 / 0", "libs/common/__init__.py": "1 / 0"})
    assert (
        rerun(snapshot, tmp_path / "scratch", "app.bot") == r"(['a.bin'], b'\xff\x00\r\n', 'new')"
    )


def test_an_installed_project_is_its_handlers_top_level_package(project):
    project.write(
        {
            "site-packages/app/__init__.py": "",
            "site-packages/app/bot.py": f"import library, app.text\ndef handle(): ...{TRACK}",
            "site-packages/app/text.py": "",
            "site-packages/library.py": "",
        }
    )
    snapshot = project.snapshot("from app import bot", [project.root / "site-packages"])
    assert stored(snapshot) == {"app/__init__.py", "app/bot.py", "app/text.py"}


def test_the_commit_is_recorded_with_whether_the_code_differs_from_it(project):
    project.write({"bot.py": f"import prompts\ndef handle(): ...{TRACK}", "prompts.py": ""})
    assert project.snapshot().commit is None
    project.git("init", "-q")
    project.git("add", "bot.py")
    project.git("commit", "-qm", "Add a bot")
    assert project.snapshot().dirty
    project.git("add", "prompts.py")
    project.git("commit", "-qm", "Add its prompts")
    clean = project.snapshot()
    assert (clean.commit, clean.dirty) == (project.git("rev-parse", "HEAD"), False)


def test_a_project_that_has_moved_is_found_in_the_working_folder(project, tmp_path):
    project.write({"bot.py": f"def handle(): return open('data').read(){TRACK}", "data": "here"})
    snapshot = project.snapshot()
    os.chdir(project.root.rename(tmp_path / "moved"))
    assert not has_changed(snapshot)
    assert rerun(snapshot, tmp_path / "scratch") == "'here'"


def test_a_module_stored_by_name_alone_runs_among_todays(project, tmp_path):
    source = "from app import WORD\ndef handle(): return WORD\n"
    project.write({"app/__init__.py": "WORD = 'today'", "app/bot.py": source.replace("\n", "\r\n")})
    snapshot = Snapshot({"app.bot": source})
    assert not has_changed(snapshot)
    project.write({"app/bot.py": "1 / 0"})
    assert has_changed(snapshot)
    assert rerun(snapshot, tmp_path / "scratch", "app.bot") == "'today'"


def test_a_snapshot_is_the_same_object_until_a_declared_file_changes(project, tmp_path):
    project.write({"prompts/a.txt": "one"})
    tracker = SnapshotTracker(handle, project.root / "prompts")
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: tracker.snapshot(), range(8))
    assert all(other is first for other in others)
    for text in ("two", "six"):
        project.write({"prompts/a.txt": text})
        assert list(tracker.snapshot().files.values()) == [text]
    project.write({"prompts/deep/b.txt": "new", "prompts/.env": "hidden"})
    (project.root / "prompts/a.txt").unlink()
    assert list(tracker.snapshot().files.values()) == ["new"]
    copy = checkout(first, tmp_path / "scratch").redirects[project.root / "prompts/a.txt"]
    assert copy.read_text() == "one"


def test_a_bad_declared_file_is_refused_at_once_but_stops_no_later_decision(project, caplog):
    with pytest.raises(MinutebookError, match=r"no file or folder at .*missing\.txt"):
        SnapshotTracker(handle, ["missing.txt"])
    project.write({"index": "small"})
    tracker = SnapshotTracker(handle, "index")
    os.truncate("index", MAX_BYTES + 1)
    assert not tracker.snapshot().files
    assert "index is not stored" in caplog.text
    with pytest.raises(MinutebookError, match=r"index cannot be stored .* over 15 MB"):
        SnapshotTracker(handle, "index")


def test_a_built_in_handler_stores_its_own_module_alone():
    snapshot = SnapshotTracker(solver.solve).snapshot()
    assert list(snapshot.modules) == [solver.__name__]
    assert not has_changed(snapshot)


@pytest.mark.parametrize(
    "escaping",
    [
        {"files": {"../outside": ""}},
        {"paths": {"bot": "a/../../outside"}},
        {"modules": {".outside": ""}},
        {"import_roots": ("..",)},
        {"folders": ("/outside",)},
    ],
)
def test_a_path_that_leaves_the_folder_is_refused(escaping, tmp_path):
    snapshot = replace(Snapshot({"bot": ""}, root="/gone", cwd="/gone"), **escaping)
    with pytest.raises(MinutebookError, match="not inside the project's folder"):
        checkout(snapshot, tmp_path / "scratch")
    assert not any(tmp_path.iterdir())


def test_a_library_at_another_version_is_named():
    snapshot = Snapshot({}, libraries={"httpx": "0.1", "pytest": version("pytest")})
    assert library_changes(snapshot) == [f"httpx 0.1, now {version('httpx')}"]
