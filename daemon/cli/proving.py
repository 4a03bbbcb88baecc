"""Commands that prove a log whole, and carry it elsewhere."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from minutebook.daemon.cli.options import AgentName, AsJson, open_session
from minutebook.daemon.cli.output import count, paragraph, report, say, some
from minutebook.events.errors import MinutebookError

if TYPE_CHECKING:
    from minutebook.daemon.service.bundles import BundleVerification, ExportReport, ImportReport
    from minutebook.daemon.service.proofs import CheckpointReport, Verification
    from minutebook.events.proofs.signing import PublicKey

app = typer.Typer()

_MOST_IDS = 200
_KEY = typer.Option(metavar="PUBLIC_KEY", help="The signer's public key, or a file that holds it.")

BundleFile = Annotated[Path, typer.Argument(metavar="FILE", help="A bundle, from `export`.")]
Earlier = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A checkpoint that the log must extend.")
]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write it.")]


@app.command()
def verify(
    agent: AgentName,
    checkpoint: Earlier = None,
    key: Annotated[str | None, _KEY] = None,
    as_json: AsJson = False,
) -> None:
    """Check every stored event against its hashes, and against a checkpoint."""
    from minutebook.daemon.service import proofs

    signer = _optional_key(key)
    if signer and not checkpoint:
        raise MinutebookError("--key is for checking a checkpoint. Add --checkpoint FILE.")
    result = proofs.verify(open_session(), agent, checkpoint, signer)
    report(result, as_json, render_verification, ok=result.ok)


@app.command()
def checkpoint(agent: AgentName, output: Output, as_json: AsJson = False) -> None:
    """Sign the log as it stands, so that any later change to it shows."""
    from minutebook.daemon.service import proofs

    report(proofs.checkpoint(open_session(), agent, output), as_json, _render_checkpoint)


@app.command()
def export(
    agent: AgentName,
    output: Output,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Only these decisions.")
    ] = None,
    since: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Prove that the log extends a checkpoint.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a signed bundle of some decisions, or of the whole agent."""
    from minutebook.daemon.service import bundles

    report(bundles.export(open_session(), agent, output, ids or (), since), as_json, _render_export)


@app.command()
def verify_bundle(
    file: BundleFile, key: Annotated[str, _KEY], checkpoint: Earlier = None, as_json: AsJson = False
) -> None:
    """Check a bundle with a public key alone: no database, no network."""
    from minutebook.daemon.service import bundles
    from minutebook.events.proofs.signing import PublicKey

    result = bundles.verify_bundle(file, PublicKey.given(key), checkpoint)
    report(result, as_json, _render_bundle, ok=result.ok)


@app.command("import")
def import_agent(
    file: BundleFile,
    name: Annotated[
        str | None, typer.Option("--as", metavar="NAME", help="Give the agent another name.")
    ] = None,
    key: Annotated[str | None, _KEY] = None,
    as_json: AsJson = False,
) -> None:
    """Restore a whole agent from a bundle."""
    from minutebook.daemon.service import bundles

    signer = _optional_key(key)
    result = bundles.import_agent(open_session(), file, name, signer)
    report(result, as_json, lambda result: _render_import(result, trusted=signer is not None))


def render_verification(result: "Verification") -> None:
    for problem in result.problems:
        say(str(problem), "red")
    if result.ok:
        say(f"The log is intact: {count(result.events, 'event')}.", "green")
        if result.signed:
            say(f"It begins with the {count(result.signed, 'event')} that the checkpoint signed.")
    elif any(problem.position is not None for problem in result.problems):
        say("The log is not what was written. Restore a backup, and find out who has had access.")


def _optional_key(argument: str | None) -> "PublicKey | None":
    from minutebook.events.proofs.signing import PublicKey

    return None if argument is None else PublicKey.given(argument)


def _render_checkpoint(result: "CheckpointReport") -> None:
    say(f"Signed {count(result.events, 'event')} into {result.file}.", "green")
    say(f"Public key: {result.public_key}")
    say("Keep both where the database's owner cannot change them.")


def _render_export(result: "ExportReport") -> None:
    scope = "the whole agent" if result.whole else "the decisions and what they rest on"
    say(f"Wrote {result.file}: {scope}, in {count(result.events, 'event')}.", "green")
    say(f"Public key: {result.public_key}")
    say("The bundle is not encrypted, and a later erasure does not reach it.")


def _render_bundle(result: "BundleVerification") -> None:
    if result.problem:
        say(result.problem, "red")
        return
    held = f"{'all ' if result.whole else ''}{count(result.events, 'event')}"
    say(f"The bundle is intact and signed by that key: {held} of {result.agent}.", "green")
    if result.extends:
        say(f"Its log begins with the {count(result.extends, 'event')} that the checkpoint signed.")
    if result.erased or result.withheld:
        say(f"Bodies erased: {result.erased:,}. Withheld as other subjects': {result.withheld:,}.")
    say(f"It holds {count(len(result.decisions), 'decision')}{':' if result.decisions else '.'}")
    if result.decisions:
        more = " and more; --json lists all" if len(result.decisions) > _MOST_IDS else ""
        paragraph(" ".join(result.decisions[:_MOST_IDS]) + more)


def _render_import(result: "ImportReport", *, trusted: bool) -> None:
    events = count(result.events, "event")
    say(f"Imported {result.agent}: {events}, at version {result.version}.", "green")
    if result.left_out:
        say(
            f"Left out the text of {count(result.left_out, 'event')}, erased here since the export."
        )
    if result.granted:
        say(
            f"It lets the scripts of {some(result.granted)} reach the network or your files. "
            f"See `minutebook skills list {result.agent}` before you run it.",
            "yellow",
        )
    if not trusted:
        say(f"No --key vouched for its signer, {result.public_key}.", "yellow")
