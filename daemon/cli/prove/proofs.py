"""Commands that check a log against its hashes, and memory against its log."""

import re
from pathlib import Path
from typing import Annotated

import typer

from minutebook.daemon.cli.lazy import losses, proofs, rebuilding, retention, signing
from minutebook.daemon.cli.options import AgentName, AsJson, Output, Reason, open_session
from minutebook.daemon.cli.output import count, report, say, some, warn
from minutebook.events.errors import MinutebookError

app = typer.Typer()

KEY = typer.Option(metavar="PUBLIC_KEY", help="The signer's public key, or a file that holds it.")

Earlier = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A checkpoint that the log must extend.")
]


@app.command()
def verify(
    agent: AgentName,
    checkpoint: Earlier = None,
    key: Annotated[str | None, KEY] = None,
    as_json: AsJson = False,
) -> None:
    """Check every stored event against its hashes, and against the latest checkpoint."""
    signer = None if key is None else signing.PublicKey.from_argument(key)
    if signer and not checkpoint:
        raise MinutebookError("--key is for checking a checkpoint. Add --checkpoint FILE.")
    result = proofs.verify(open_session(), agent, checkpoint, signer)
    report(result, as_json, render_verification, ok=result.ok)


@app.command()
def checkpoint(agent: AgentName, output: Output, as_json: AsJson = False) -> None:
    """Sign the log as it stands, so that any later change to it shows."""
    report(proofs.checkpoint(open_session(), agent, output), as_json, _render_checkpoint)


@app.command()
def consistency(
    agent: AgentName,
    old: Annotated[
        str, typer.Argument(metavar="OLD", help="A checkpoint's file, or its number of events.")
    ],
    new: Annotated[
        Path | None,
        typer.Argument(metavar="NEW", help="A later checkpoint. Default: the log as it is now."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print a proof that one checkpoint extends another, to send to an outside witness."""
    older = int(old) if re.fullmatch(r"[0-9]{1,18}", old) else Path(old)
    result = proofs.consistency(open_session(), agent, older, new)
    report(result, as_json, lambda _: print(result.request, end=""))


@app.command()
def accept_loss(
    agent: Annotated[
        str | None,
        typer.Argument(metavar="AGENT", help="The agent. Default: all that have lost events."),
    ] = None,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    """Record that a database failover lost events, so that the log verifies again."""
    session = open_session()
    result = losses.accept(session, agent, reason)
    for name in result.events:
        proofs.verify(session, name)  # So that `doctor` and the alerts see it mended.
    report(result, as_json, render_losses)
    with session.store.engine.connect() as connection:
        if paused := retention.paused(connection):
            warn(retention.how_to_resume(paused))


def render_losses(losses: "losses.Losses") -> None:
    for name, lost in losses.events.items():
        say(f"{name} lost at least {count(lost, 'event')}, and begins a new history.", "yellow")
    if losses.agents:
        say(f"Lost altogether: {some(losses.agents)}.", "yellow")
    if not (losses.events or losses.agents):
        say("No event that this home has checkpointed is lost.")


def render_verification(result: "proofs.Verification") -> None:
    for problem in result.problems:
        say(str(problem), "red")
    if result.ok:
        say(f"The log is intact: {count(result.events, 'event')}.", "green")
        if result.signed:
            say(f"It begins with the {count(result.signed, 'event')} that the checkpoint signed.")
        if kept := result.kept:
            say(
                f"It extends the checkpoint of {count(kept.events, 'event')} that this "
                f"installation made at {kept.time:%Y-%m-%d %H:%M:%S} UTC."
            )
        else:
            say("This home has no checkpoint of it yet, so a log cut short would not show.")
    elif any(problem.position is not None for problem in result.problems):
        say("The log is not what was written. Restore a backup, and find out who has had access.")
    for mark in result.restored:
        say(
            f"History was restored at position {mark.position}, on {mark.time:%Y-%m-%d}: at least "
            f"{mark.lost:,} of the {count(mark.of, 'event')} before it were lost. {mark.reason}",
            "yellow",
        )


@app.command()
def rebuild(
    agent: AgentName,
    check: Annotated[bool, typer.Option("--check", help="Compare, and change nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Rebuild memory's tables from the log, or check them against it."""
    result = rebuilding.rebuild(open_session(), agent, check=check)
    report(result, as_json, _render_rebuild, ok=result.ok)


def _render_checkpoint(result: "proofs.CheckpointReport") -> None:
    say(f"Signed {count(result.events, 'event')} into {result.file}.", "green")
    say(f"Public key: {result.public_key}")
    say(f"For a witness: {result.verifier_key}")
    say("Keep them where the database's owner cannot change them.")


def _render_rebuild(result: "rebuilding.RebuildReport") -> None:
    events = count(result.events, "event")
    if result.ok:
        say(f"Rebuilt from {events}." if result.rebuilt else f"Memory agrees with its {events}.")
    for name, rows in result.differences.items():
        say(
            f"Table {name} differs from the log in {count(rows, 'row')}. Rebuild to mend it.", "red"
        )
