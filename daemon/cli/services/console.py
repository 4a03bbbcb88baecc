"""The command that opens the web console."""

from dataclasses import dataclass
from secrets import token_hex
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from minutebook.daemon.cli.lazy import keys
from minutebook.daemon.cli.options import AsJson, open_installation
from minutebook.daemon.cli.output import report, say

if TYPE_CHECKING:
    from minutebook.daemon.bootstrap import Installation

app = typer.Typer()


@dataclass(frozen=True, slots=True)
class Invitation:
    url: str
    key: str
    """The name of the key that the link holds."""


@app.command()
def console(
    role: Annotated[
        Literal["auditor", "operator"], typer.Option(help="The role that the link signs in with.")
    ] = "operator",
    agent: Annotated[
        list[str] | None, typer.Option(help="Give access only to this agent. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print a link that signs in to the web console. Starts a server, if none is running."""
    report(invite(open_installation(), role, agent or None), as_json, render_invitation)


def invite(
    installation: "Installation", role: Literal["auditor", "operator"], agents: list[str] | None
) -> Invitation:
    url = installation.ensure_api()
    made = keys.create(installation.session(), f"console-{token_hex(3)}", role, agents)
    return Invitation(f"{url}/sign-in?key={made.key}", made.name)


def render_invitation(invitation: Invitation) -> None:
    say(invitation.url, "bold")
    say(f"The link holds a key. `minutebook keys revoke {invitation.key}` ends it.")
