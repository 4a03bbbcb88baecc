"""Commands for API keys, and for the key that seals secrets."""

from typing import Annotated, Literal

import typer

from minutebook.daemon.cli.lazy import keys
from minutebook.daemon.cli.options import AsJson, open_session
from minutebook.daemon.cli.output import report, say, table, to_json, warn, when
from minutebook.events.errors import MinutebookError

app = typer.Typer()
keys_app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)
app.add_typer(keys_app, name="keys")

KeyName = Annotated[
    str, typer.Argument(metavar="NAME", help="The key's name. Events show it as key:NAME.")
]


@keys_app.command("create")
def create_key(
    name: KeyName,
    role: Annotated[
        Literal["agent", "auditor", "operator"], typer.Option(help="What the key may do.")
    ] = "agent",
    agent: Annotated[
        list[str] | None, typer.Option(help="Give access to this agent. Repeatable.")
    ] = None,
    all_agents: Annotated[
        bool, typer.Option("--all-agents", help="Give access to every agent, present and future.")
    ] = False,
    proxy: Annotated[
        bool,
        typer.Option("--proxy", help="Let it use the proxy, with the server's own provider keys."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Create an API key, and print it once. Only its hash is stored."""
    if bool(agent) == all_agents:
        raise MinutebookError("Give either --agent or --all-agents.")
    report(
        keys.create(open_session(), name, role, agent or None, proxy=proxy),
        as_json,
        _render_new_key,
    )


@keys_app.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List the API keys, including revoked ones."""
    report(keys.listed(open_session()), as_json, _render_keys)


@keys_app.command("revoke")
def revoke_key(name: KeyName, as_json: AsJson = False) -> None:
    """Revoke an API key, immediately and permanently."""
    report(keys.revoke(open_session(), name), as_json, lambda _: say(f"Key {name} is revoked."))


@app.command()
def rotate_sealing_key(
    lost: Annotated[
        bool, typer.Option("--lost", help="Go on although the current key is lost for good.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Encrypt recorded secrets with a new key from now on. The key file keeps the old keys."""
    keyring = open_session().keyring
    fingerprint = keyring.rotate(lost=lost)
    if as_json:
        print(to_json({"fingerprint": fingerprint, "file": str(keyring.path)}))
        return
    say(f"Secrets are now sealed with the key {fingerprint}.", "green")
    say(f"Back up {keyring.path}, and copy it to every other host.")


def _scope(agents: list[str] | None) -> str:
    return "every agent" if agents is None else ", ".join(agents)


def _render_new_key(made: "keys.NewKey") -> None:
    warn(f"An {made.role} key for {_scope(made.agents)}. It is not shown again.")
    say(made.key)


def _render_keys(listing: "keys.Keys") -> None:
    if not listing.keys:
        return say("There are no keys. `minutebook keys create` makes one.")
    rows = (
        (
            k.name,
            k.role + (", proxy" if k.proxy else ""),
            _scope(k.agents),
            when(k.created),
            when(k.revoked) if k.revoked else "",
        )
        for k in listing.keys
    )
    return table(("Name", "Role", "Agents", "Created", "Revoked"), rows)
