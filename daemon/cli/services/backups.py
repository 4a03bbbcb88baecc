"""Commands that back up the whole installation, and restore it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from minutebook.daemon.cli.lazy import (
    detached,
    erasure,
    losses,
    maintenance,
    overview,
    proofs,
    retention,
    signing_keys,
)
from minutebook.daemon.cli.options import AsJson, Output, open_installation
from minutebook.daemon.cli.output import count, report, say, some, to_json
from minutebook.daemon.cli.prove.proofs import render_losses
from minutebook.events.errors import SealedError

app = typer.Typer()


@dataclass(frozen=True, slots=True)
class RestoreReport:
    ok: bool
    agents: int
    events: int
    damaged: list[str]
    """The agents whose log does not verify."""
    runs: list[str]
    """The agents whose detached run was under way."""
    sealing_key_problem: str | None
    """Why this host cannot open the restored secrets, and what to do."""
    erased_again: int
    """How many events lost their text again, because this home erased it after the backup."""
    lost: "losses.Losses"
    """What this home had checkpointed, and the backup lacks."""
    retention_paused: list[str]
    """The agents whose retention erases nothing until it is set again."""


@app.command()
def backup(output: Output, as_json: AsJson = False) -> None:
    """Back up every agent, API key and job to one file. Agents can keep working meanwhile."""
    installation = open_installation()
    signing_keys.protect_keys(installation.settings, output)
    maintenance.back_up(installation, output)
    size, key = output.stat().st_size, installation.settings.sealing_key_file
    if as_json:
        print(to_json({"file": str(output), "bytes": size, "sealing_key": str(key)}))
        return
    say(f"Wrote {output}: {count(size, 'byte')}.", "green")
    say("It is not encrypted, and a later erasure does not reach it. The signing key is not in it.")
    say(f"Nor is the sealing key, which opens its secrets. Back up {key} apart.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A backup, from `backup`.")],
    as_json: AsJson = False,
) -> None:
    """Fill a new home or an empty database from a backup, and verify every agent."""
    installation = open_installation()
    maintenance.restore(installation, file)
    session = installation.session()
    retention.pause(session)  # The backup lacks any later hold or setting.
    lost = losses.accept(session, None, "A backup was restored.")  # Before anything is appended.
    erased_again = erasure.erase_again(session)
    found = {name: proofs.verify(session, name) for name in overview.names(session)}
    damaged = [name for name, verification in found.items() if not verification.ok]
    runs = [run.agent for run in detached.every(session).runs if run.state == "waiting"]
    events = sum(verification.events for verification in found.values())
    problem = None
    try:
        session.keyring.check()
    except SealedError as error:
        problem = str(error)
    with session.store.engine.connect() as connection:
        paused = retention.paused(connection)
    result = RestoreReport(
        not damaged, len(found), events, damaged, runs, problem, erased_again, lost, paused
    )
    report(result, as_json, _render_restored, ok=result.ok)


def _render_restored(result: RestoreReport) -> None:
    say(f"Restored {count(result.agents, 'agent')}, with {count(result.events, 'event')}.")
    if result.ok:
        say("Every log matches its hashes. `verify --checkpoint` proves that it is yours.", "green")
    else:
        say(f"Damaged: {some(result.damaged)}. `minutebook verify` says where.", "red")
    render_losses(result.lost)
    if result.erased_again:
        say(f"Erased again the text of {count(result.erased_again, 'event')}, as this home had.")
    say("Repeat any erasure made from another home, and any revocation of a key, since the backup.")
    if result.sealing_key_problem:
        say(result.sealing_key_problem, "yellow")
    if result.retention_paused:
        say(retention.how_to_resume(result.retention_paused), "yellow")
    if result.runs:
        say(
            f"`up` and `serve` will take up the detached runs of {some(result.runs)}. "
            "If this is a drill, `minutebook stop` them first.",
            "yellow",
        )
