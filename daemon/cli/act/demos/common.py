"""What the demos share: their beginning, their end and their report."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Generic, TypeVar

from minutebook.daemon.audit.comparisons import ReplayReport
from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.cli.options import open_installation
from minutebook.daemon.cli.output import say
from minutebook.daemon.cli.services.console import invite, render_invitation
from minutebook.daemon.service.history import overview
from minutebook.daemon.session import Session

R = TypeVar("R")


@dataclass(frozen=True, slots=True)
class DemoReport(Generic[R]):
    agent: str
    learning: R
    """The work that the agent learned from."""
    unseen: R
    """New work, done with what it learned."""
    decision: str
    """The one that was explained and replayed."""
    replay: ReplayReport
    without_memory: R
    """The same new work, done without what it learned."""
    version: int
    """Of memory, at the end."""
    console_url: str


def start() -> Installation:
    say("Starting Postgres, Valkey and the workers. They run until `minutebook down`.")
    installation = open_installation()
    installation.up()
    return installation


def free_name(session: Session, stem: str = "demo") -> str:
    """Return the first of `stem`, `stem-2`, `stem-3` and so on that no agent has."""
    taken = {agent.name for agent in overview.agents(session).agents}
    return next(name for n in count(1) if (name := f"{stem}-{n}".removesuffix("-1")) not in taken)


def heading(text: str) -> None:
    say()
    say(f"── {text}", "bold magenta")


def finish(installation: Installation, agent: str, commands: Iterable[str]) -> str:
    """Suggest the commands, and print a link to the console. Return the link."""
    heading("Try next")
    for command in (*commands, "down"):
        say(f"  {_launcher()} {command}")
    heading("Or see it in the web console")
    invitation = invite(installation, "operator", [agent])
    render_invitation(invitation)
    return invitation.url


def _launcher() -> str:
    """How the user calls us: from a checkout, `minutebook` is not on their PATH."""
    return "ops/run minutebook" if Path("ops/run").is_file() else "minutebook"
