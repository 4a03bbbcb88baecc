"""Which child a handler reruns in, what its parent does for it, and how it ends."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import minutebook
from minutebook.memory.decisions import handlers
from minutebook.workers.isolation import parent
from minutebook.workers.isolation.isolator import kept
from tests.support.api import serving
from tests.support.cli import COMMAND

GREETER = """
import prompts

@agent.decides
def handle(d, who):
    return f"{prompts.GREETING}, {who}"
"""


def interpreters():
    children = psutil.Process().children(recursive=True)
    return {child.pid for child in children if "isolation.child" in " ".join(child.cmdline())}


def test_a_sandbox_is_reused_until_a_source_file_is_edited(project):
    kept.close()  # Earlier tests' sandboxes.
    bot = project(GREETER, prompts="GREETING = 'Hello'")
    first, second = bot.handle("Ann"), bot.handle("Bob")
    assert bot.agent.replay(first.id).identical
    running = interpreters()
    assert bot.agent.replay(second.id).identical
    assert interpreters() == running != set()

    Path("prompts.py").write_text("GREETING = 'Howdy'")
    rerun = bot.agent.replay(first.id)
    assert (rerun.result, rerun.code_changed, rerun.isolation) == ("Howdy, Ann", True, "sandbox")
    assert not interpreters() & running


@pytest.mark.slow
def test_the_command_does_not_import_the_module_itself(project, isolation, cli, name):
    bot = project('open("loads", "a").write("x")' + GREETER, prompts="GREETING = 'Hello'")
    bot.handle("Ann")
    done = subprocess.run([*COMMAND, "replay", name, "--all", "--json"], capture_output=True)
    report = json.loads(done.stdout)
    assert (report["identical"], report["isolation"]) == (1, {isolation: 1})
    assert Path("loads").read_text() == "x"
    assert isolation in cli.text("replay", name, "--all")


@pytest.mark.slow
def test_a_module_that_connects_as_it_loads_reruns_in_a_fork(project, cli, name):
    bot = project("""
        import psycopg
        psycopg.connect(os.environ["MINUTEBOOK_DATABASE_URL"]).close()
        handle = agent.decides(lambda d: d.random())
    """)
    rerun = bot.agent.replay(bot.handle().id)
    assert (rerun.status, rerun.isolation) == ("identical", "fork")
    handlers.defined.clear()
    (failed,) = cli("replay", name, "--all", status=1)["details"]
    assert failed["status"] == "unreplayable"
    assert "'bot' does not load (OperationalError" in failed["detail"]


@pytest.mark.slow
def test_a_remote_client_reruns_in_the_sandbox(project, session, name):
    bot = project(GREETER, prompts="GREETING = 'Hello'")
    decision = bot.handle({"password": "correct horse"})
    with serving(session) as api:
        for role, status in (("operator", "identical"), ("auditor", "unreplayable")):
            with minutebook.connect(api.url, api.key(role).key) as client:
                rerun = client.agent(name).replay(decision.id)
            assert (rerun.status, rerun.isolation) == (status, "sandbox")


@pytest.mark.slow
def test_one_decision_that_hangs_exits_or_crashes_stops_no_other(
    project, isolation, cli, name, monkeypatch
):
    bot = project("""
        import ctypes, sys, time

        @agent.decides
        def handle(d, fault):
            if os.path.exists("broken"):
                eval(fault)
    """)
    for fault in ("time.sleep(600)", "sys.exit(3)", "os._exit(4)", "ctypes.string_at(0)", "None"):
        bot.handle(fault)
    Path("broken").touch()
    monkeypatch.setattr(parent, "RERUN_SECONDS", 2)
    report = cli("replay", name, "--all", status=1)
    assert (report["diverged"], report["identical"]) == (4, 1)
    assert [one["detail"] for one in report["details"]] == [
        "The handler runs for over 2 seconds.",
        "The handler exits, with status 3.",
        "The handler exits, with status 4.",
        "The handler crashes its process (Segmentation fault).",
    ]


def test_a_slow_decision_gets_as_long_as_it_took(project, monkeypatch):
    bot = project("import time\nhandle = agent.decides(lambda d: time.sleep(1))")
    monkeypatch.setattr(parent, "RERUN_SECONDS", 0.9)
    assert bot.agent.replay(bot.handle().id).identical


def test_a_busy_child_dies_with_its_parent(project, isolation, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # A killed parent leaves its child's folder.
    bot = project("""
        @agent.decides
        def handle(d):
            while os.path.exists("broken"):
                sum(range(10**12))
    """)
    decision = bot.handle()
    Path("broken").touch()
    program = f"import bot; print(flush=True); bot.agent.replay({decision.id!r})"
    with psutil.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as caller:
        caller.stdout.readline()
        while not any(child.cpu_times().user > 1.5 for child in caller.children(recursive=True)):
            psutil.wait_procs([caller], 0.05)
            assert caller.is_running()
        children = caller.children(recursive=True)
        caller.kill()
    for child in children:
        while child.is_running() and child.status() != psutil.STATUS_ZOMBIE:
            psutil.wait_procs([child], 0.05)


PURE = """
from decimal import Decimal
import tools

@agent.decides
def handle(d, tool):
    limit = Decimal(d.recall("limit")[0].text)
    try:
        return d.tool(tool, getattr(tools, tool), limit) * 2
    except ValueError as error:
        return error.args[0] * 3
"""
TOOLS = """
import minutebook

@minutebook.pure
def quiet(limit):
    return limit + 1

@minutebook.pure
def noisy(limit):
    with open("calls", "a") as calls:
        calls.write("x")
    if limit < 2:
        raise ValueError(limit)
    return limit
"""


@pytest.mark.slow
def test_the_parent_calls_a_pure_tool_unless_the_child_can(project, cli, name):
    bot = project(PURE, tools=TOOLS)
    for limit in ("1.5", "2.5"):
        bot.agent.remember("limit", limit)
    quiet, _ = bot.handle("quiet"), bot.handle("noisy")
    assert [rerun.result for rerun in bot.agent.whatif(1).details] == ["5.0", "4.5"]
    assert Path("calls").read_text() == "xx"

    del sys.modules["tools"]
    assert cli("whatif", name, quiet.id, "--at", 1)["changed"] == 1
    assert "tools" not in sys.modules
    assert [one["result"] for one in cli("whatif", name, "--at", 1)["details"]] == ["5.0", "4.5"]
    assert Path("calls").read_text() == "xxx"


def test_the_parent_calls_a_pure_closure(project):
    agent, asked = project("").agent, []
    look_up = minutebook.pure(lambda limit: asked.append(limit) or limit)
    for limit in ("1", "2"):
        agent.remember("limit", limit)
    agent.decides(lambda d: d.tool("look_up", look_up, d.recall("limit")[0].text))()
    assert agent.whatif(1).changed == 1
    assert asked == ["2", "1"]


@pytest.mark.parametrize("source", ["python", "command"])
def test_recorded_code_runs_after_the_project_has_changed(project, isolation, cli, name, source):
    Path("style.txt").write_text("!")
    Path("extra.txt").write_text("?")
    bot = project(
        f"""
        from pathlib import Path
        import prompts

        @agent.decides(files=["style.txt"])
        def handle(d):
            style = Path({str(Path("style.txt").absolute())!r}).read_text()
            return prompts.GREETING + style + open("style.txt").read() + open("extra.txt").read()
        """,
        prompts="GREETING = 'Hello'",
    )
    decision = bot.handle()
    Path("prompts.py").write_text("GREETING = 'Howdy'")
    for gone in ("bot.py", "style.txt"):
        Path(gone).unlink()
    extra = str(Path("extra.txt").resolve())
    if source == "python":
        rerun = bot.agent.replay(decision.id, code="recorded")
        assert (rerun.status, rerun.isolation) == ("identical", isolation), rerun.detail
        assert (rerun.files_read, rerun.libraries) == ([extra], [])
    else:
        assert extra in cli.text("replay", name, decision.id, "--code", "recorded")


def test_a_module_loads_with_the_declared_files_that_it_loaded_with(project, isolation):
    (absolute := Path("prompts").absolute()).mkdir()
    for file in ("edited", "deleted"):
        Path("prompts", file).write_text("old")
    bot = project(f"""
        from pathlib import Path

        def read():
            folders = "prompts", Path(__file__).with_name("prompts"), "{absolute}"
            return [{{f.name: f.read_text() for f in Path(one).iterdir()}} for one in folders]

        AT_LOAD = read()
        handle = agent.decides(lambda d: [AT_LOAD, read()], files=["prompts"])
    """)
    first = bot.handle()
    Path("prompts/deleted").unlink()
    for file in ("edited", "added"):
        Path("prompts", file).write_text("new")
    second = bot.handle()
    shutil.rmtree("prompts")
    for decision in (first, second):
        rerun = bot.agent.replay(decision.id, code="recorded")
        assert (rerun.status, rerun.files_read) == ("identical", []), rerun.detail


@pytest.mark.slow
def test_code_that_differs_only_in_a_secret_is_not_taken_for_the_same(project, cli, name):
    decisions = []
    for secret in ("opal-river-77", "opal-river-7788"):
        sys.modules.pop("bot", None)
        bot = project(f"PASSWORD = {secret!r}\nhandle = agent.decides(lambda d: len(PASSWORD))")
        decisions.append(bot.handle())
    assert [bot.agent.replay(one.id, code="recorded").result for one in decisions] == [13, 15]
    assert cli("replay", name, "--all", "--code", "recorded")["identical"] == 2


@pytest.mark.skipif(sys.version_info < (3, 12), reason="Earlier versions never warn of a fork.")
def test_a_fork_beside_other_threads_gives_no_warning(project, recwarn):
    agent = project("").agent
    decision = agent.decides(lambda d: d.random())()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(agent.replay, decision.id).result().isolation == "fork"
    assert not [warning for warning in recwarn if "fork()" in str(warning.message)]
