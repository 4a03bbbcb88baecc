"""Commands for the daemon: the HTTP API and its keys, detached runs, and MCP."""

import ipaddress
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from minutebook.daemon.cli.options import AgentName, AsJson, open_installation, open_session
from minutebook.daemon.cli.output import console, count, report, say, table, when

if TYPE_CHECKING:
    from minutebook.daemon.service.detached import Runs
    from minutebook.daemon.service.keys import Keys, NewKey
    from minutebook.daemon.service.running import RunRequest

app = typer.Typer()
keys_app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)
app.add_typer(keys_app, name="keys")

KeyName = Annotated[str, typer.Argument(metavar="NAME", help="Events name it as key:NAME.")]
Mark = Annotated[str, typer.Option(hidden=True, help="Lets `down` know the process as ours.")]


@dataclass(frozen=True, slots=True)
class Serving:
    api_url: str


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8420,
    mark: Mark = "",
    as_json: AsJson = False,
) -> None:
    """Serve the HTTP API for every agent, and keep detached runs going."""
    from minutebook.daemon import gauges
    from minutebook.daemon.api import server
    from minutebook.daemon.api.app import create_app
    from minutebook.daemon.service import keys

    installation = open_installation()
    with server.listen(host, port) as listener:
        session, url = installation.session(), server.url_of(listener)
        api = server.Server(create_app(session, installation.settings.api_rate))
        gauges.report(session.store.engine)
        if all(key.revoked for key in keys.listed(session).keys):
            _advise("Every route but /health needs a key. `minutebook keys create` makes one.")
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            _advise("Other machines can reach this address, in plain HTTP. Put TLS in front of it.")
        with installation.serving(url), server.kept_up(session):
            report(Serving(url), as_json, lambda _: say(f"Serving at {url}"))
            sys.stdout.flush()
            api.run([listener])


@keys_app.command("create")
def create_key(
    name: KeyName,
    role: Annotated[
        Literal["agent", "auditor", "operator"], typer.Option(help="What the key may do.")
    ] = "agent",
    agent: Annotated[
        list[str] | None, typer.Option(help="An agent that it reaches. Repeat for more.")
    ] = None,
    all_agents: Annotated[bool, typer.Option("--all-agents", help="Present and future.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a key, and print it once. Only its hash is kept."""
    from minutebook.daemon.service import keys

    if bool(agent) == all_agents:
        raise typer.BadParameter("Give either --agent or --all-agents.")
    report(keys.create(open_session(), name, role, agent or None), as_json, _render_new_key)


@keys_app.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List the keys, revoked ones too."""
    from minutebook.daemon.service import keys

    report(keys.listed(open_session()), as_json, _render_keys)


@keys_app.command("revoke")
def revoke_key(name: KeyName, as_json: AsJson = False) -> None:
    """Revoke a key, at once and for good."""
    from minutebook.daemon.service import keys

    report(keys.revoke(open_session(), name), as_json, lambda _: say(f"Key {name} is revoked."))


def detach(agent: str, request: "RunRequest", as_json: bool) -> None:
    """What `run --detach` does."""
    from minutebook.daemon.service import detached

    installation = open_installation()
    run = detached.detach(installation.session(), agent, request)
    message = (
        f"Run {run.id} is under way, and logs to {installation.run_log(run.id)}.\n"
        f"`minutebook runs` shows it, and `minutebook stop {agent}` ends it."
    )
    report(run, as_json, lambda _: say(message))


@app.command()
def runs(
    agent: Annotated[str | None, typer.Argument(metavar="[AGENT]", help="Only its runs.")] = None,
    as_json: AsJson = False,
) -> None:
    """List detached runs."""
    from minutebook.daemon.service import detached

    session = open_session()
    listing = detached.every(session) if agent is None else detached.runs(session, agent)
    report(listing, as_json, _render_runs)


@app.command()
def stop(agent: AgentName, as_json: AsJson = False) -> None:
    """End an agent's detached run. What it has learned stays."""
    from minutebook.daemon.service import detached

    run = detached.stop(open_session(), agent)
    message = f"Run {run.id} is stopped, after {count(run.actions, 'action')}."
    report(run, as_json, lambda _: say(message))


@app.command(hidden=True)
def drive(run: int, mark: Mark = "") -> None:
    """Play what remains of a detached run."""
    from minutebook.daemon import stopping
    from minutebook.daemon.acting import detached_run

    with stopping.on_request():
        detached_run.drive(open_session(), run)


@app.command()
def mcp(agent: AgentName) -> None:
    """Offer an agent's memory to a model, as an MCP server on stdin and stdout."""
    from minutebook.daemon.mcp.server import create_server

    create_server(open_session(), agent).run()


def _advise(text: str) -> None:
    console(stderr=True).print(text, soft_wrap=True)


def _scope(agents: list[str] | None) -> str:
    return "every agent" if agents is None else ", ".join(agents)


def _render_new_key(made: "NewKey") -> None:
    _advise(f"An {made.role} key for {_scope(made.agents)}. It is not shown again.")
    say(made.key)


def _render_keys(listing: "Keys") -> None:
    if not listing.keys:
        return say("There are no keys. `minutebook keys create` makes one.")
    rows = (
        (k.name, k.role, _scope(k.agents), when(k.created), when(k.revoked) if k.revoked else "")
        for k in listing.keys
    )
    return table(("Name", "Role", "Agents", "Created", "Revoked"), rows)


def _render_runs(listing: "Runs") -> None:
    if not listing.runs:
        return say("There are no detached runs. `minutebook run --detach` starts one.")
    rows = ((r.id, r.agent, r.state, r.environment, r.episodes, r.actions) for r in listing.runs)
    table(("Run", "Agent", "State", "Environment", "Episodes", "Actions"), rows)
    for run in listing.runs:
        if run.error:
            say(f"Run {run.id} failed. {run.error}")
    if any(run.state == "waiting" for run in listing.runs):
        say("No process drives a run that waits. `minutebook serve` or `up` takes it up.")
    return None
