"""How long a new process takes to print the help, to import the package, or to answer a question.

The empty app is a Typer app with two commands that do nothing. `why` and `recall`, which uses the
default embedder, run on an agent with 100 notes and one decision. Beside them stands the sum of
the empty app's time and that of `psql`, which reads one event from the same database.
tests/daemon/cli/test_offline.py checks which libraries the commands leave unloaded.
"""

import os
import subprocess
import sys
from functools import partial

import minutebook
from minutebook.daemon.service.search.recall import recall
from minutebook.ops.embedded.programs import program
from tests.benchmarks.support.figures import Figure, at_most
from tests.benchmarks.support.measuring import in_turns

AGENT, QUERY = "support", "May I refund a broken lamp?"
MINUTEBOOK = "import sys; from minutebook.daemon.cli import main; sys.exit(main())"
EMPTY_APP = """
import typer
app = typer.Typer(add_completion=False)
app.command("one")(lambda: None)
app.command("two")(lambda: None)
app()
"""
ONE_EVENT = "SELECT * FROM minutebook.events WHERE agent = 1 AND position = 1"


def run(lab):
    timed = partial(in_turns, rounds=lab.sized(11), warm_up=1)
    python = partial(_process, lab, sys.executable, "-c")
    ours, empty = timed(python(MINUTEBOOK, "--help"), python(EMPTY_APP, "--help"))
    yield Figure("`minutebook --help`", ours, "ms", "an empty Typer app", empty, at_most(1.5))
    ours, bare = timed(python("import minutebook"), python("pass"))
    yield Figure("`import minutebook`", ours, "ms", "Python alone", bare, at_most(1.5))

    with lab.database() as url, lab.session(url, workers="0") as session:
        decision = _fill(lab, session)
        psql = program("postgres").with_name("psql")  # On the PATH, it may be a slower script.
        *commands, query, empty = timed(
            python(MINUTEBOOK, "why", AGENT, decision),
            python(MINUTEBOOK, "recall", AGENT, QUERY),
            _process(lab, psql, "--no-psqlrc", "--command", ONE_EVENT, url),
            python(EMPTY_APP, "one"),
        )
    for name, ours in zip(("why", "recall"), commands, strict=True):
        rival = "`psql` and an empty Typer app"
        yield Figure(f"`minutebook {name}`", ours, "ms", rival, query + empty, at_most(3))


def _fill(lab, session):
    """Write and index the notes, and return the id of a decision that recalls some."""
    with minutebook.connect() as client:
        agent = client.agent(AGENT)
        for number in range(lab.sized(100)):
            agent.remember(f"limit-{number}", f"Refunds above {number} need manager {number}.")
        assert not recall(session, AGENT, QUERY).warnings
        return agent.decides(lambda d, ticket: len(d.recall(ticket)))(QUERY).id


def _process(lab, *command):
    """Return a function that runs the command. The first run leaves bytecode behind."""
    compiled = {"PYTHONPYCACHEPREFIX": str(lab.folder / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}
    environment = os.environ | compiled
    return partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL, env=environment)
