"""Commands that export, check and import signed bundles."""

from pathlib import Path
from typing import Annotated

import typer

from minutebook.daemon.cli.lazy import bundles, signing
from minutebook.daemon.cli.options import AgentName, AsJson, Output, open_session
from minutebook.daemon.cli.output import count, paragraph, report, say, some
from minutebook.daemon.cli.prove.proofs import KEY, Earlier

app = typer.Typer()

_MAX_IDS = 200


BundleFile = Annotated[Path, typer.Argument(metavar="FILE", help="A bundle, from `export`.")]


@app.command()
def export(
    agent: AgentName,
    output: Output,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="ID", help="Export only these decisions.")
    ] = None,
    since: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Include a proof that the log extends this checkpoint."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Export some decisions, or the whole agent, to a signed file called a bundle."""
    report(bundles.export(open_session(), agent, output, ids or (), since), as_json, _render_export)


@app.command()
def verify_bundle(
    file: BundleFile, key: Annotated[str, KEY], checkpoint: Earlier = None, as_json: AsJson = False
) -> None:
    """Check a bundle against its signer's public key. Needs no database or network."""
    result = bundles.verify_bundle(file, signing.PublicKey.from_argument(key), checkpoint)
    report(result, as_json, _render_bundle, ok=result.ok)


@app.command("import")
def import_agent(
    file: BundleFile,
    name: Annotated[
        str | None, typer.Option("--as", metavar="NAME", help="Give the agent another name.")
    ] = None,
    key: Annotated[str | None, KEY] = None,
    as_json: AsJson = False,
) -> None:
    """Restore a whole agent from a bundle."""
    signer = None if key is None else signing.PublicKey.from_argument(key)
    result = bundles.import_agent(open_session(), file, name, signer)
    report(result, as_json, lambda result: _render_import(result, trusted=signer is not None))


def _render_export(result: "bundles.ExportReport") -> None:
    scope = "the whole agent" if result.whole else "the decisions and what they rest on"
    say(f"Wrote {result.file}: {scope}, in {count(result.events, 'event')}.", "green")
    say(f"Public key: {result.public_key}")
    say("The bundle is not encrypted, and a later erasure does not reach it.")


def _render_bundle(result: "bundles.BundleVerification") -> None:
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
        more = " and more; --json lists all" if len(result.decisions) > _MAX_IDS else ""
        paragraph(" ".join(result.decisions[:_MAX_IDS]) + more)


def _render_import(result: "bundles.ImportReport", *, trusted: bool) -> None:
    events = count(result.events, "event")
    say(f"Imported {result.agent}: {events}, at version {result.version}.", "green")
    if result.left_out:
        say(
            f"Left out the text of {count(result.left_out, 'event')}, erased here since the export."
        )
    if result.granted:
        say(
            f"The grants of {some(result.granted)} do not hold here. To let a skill reach the "
            f"network or your files, run `minutebook skills grant {result.agent} NAME`.",
            "yellow",
        )
    if not trusted:
        say(f"No --key vouched for its signer, {result.public_key}.", "yellow")
