"""How long a new process takes to print the help, or to import the package.

The empty app is a Typer app with two commands that do nothing.
tests/daemon/cli/test_offline.py checks that neither of ours loads litellm, Celery, SQLAlchemy
or numpy.
"""

import os
import subprocess
import sys
from functools import partial

from tests.benchmarks.support.figures import Figure, at_most
from tests.benchmarks.support.measuring import in_turns

HELP = "from minutebook.daemon.cli import main; main(['--help'])"
EMPTY_APP = """
import typer
app = typer.Typer(add_completion=False)
app.command("one")(lambda: None)
app.command("two")(lambda: None)
app(["--help"])
"""
CASES = (
    ("`minutebook --help`", HELP, "an empty Typer app", EMPTY_APP),
    ("`import minutebook`", "import minutebook", "Python alone", "pass"),
)


def run(lab):
    for what, ours, rival, theirs in CASES:
        rivals = partial(_python, lab, ours), partial(_python, lab, theirs)
        own, other = in_turns(*rivals, rounds=lab.sized(21), warm_up=1)
        yield Figure(what, own, "ms", rival, other, at_most(1.5))


def _python(lab, code):
    """The first run leaves bytecode behind, as installing would."""
    compiled = {"PYTHONPYCACHEPREFIX": str(lab.folder / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-c", code]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | compiled)
