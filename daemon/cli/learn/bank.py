"""The command that shows, configures and searches a schema bank."""

from pathlib import Path
from typing import Annotated

import typer

from minutebook.daemon.cli.lazy import bank, recall, sources, text_files
from minutebook.daemon.cli.options import (
    AgentName,
    AsJson,
    At,
    Encoding,
    open_session,
    optional_moment,
)
from minutebook.daemon.cli.output import count, report, say, table
from minutebook.events.decoding import UTF_8

app = typer.Typer()

DomainFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="First configure the bank from this TOML file.")
]


@app.command("bank")
def show(
    agent: AgentName,
    problem: Annotated[
        str | None, typer.Argument(metavar="PROBLEM", help="Rank the schemas for this problem.")
    ] = None,
    domain: DomainFile = None,
    at: At = None,
    encoding: Encoding = UTF_8,
    as_json: AsJson = False,
) -> None:
    """List the schemas with their health, or rank them for a problem."""
    moment, session = optional_moment(at), open_session()
    if domain:
        bank.configure(session, agent, text_files.read_text(domain, encoding))
    if problem is None:
        report(bank.view(session, agent, moment), as_json, _render)
    else:
        found = bank.search(session, agent, sources.Query(problem, by="bank"), None, moment)
        report(found, as_json, _render_ranking)


def _render(result: "bank.BankView") -> None:
    rows = (
        (s.name, s.operator or "any", s.health, f"{s.rate:.2f}", f"{s.wins} of {s.uses}")
        for s in result.schemas
    )
    table(("Schema", "Operator", "Health", "Rate", "Right"), rows)
    say(
        f"{count(len(result.schemas), 'schema')} at version {result.version}. "
        f"Domain: {result.domain}. Verifier: {result.verifier}."
    )


def _render_ranking(result: "recall.Recalled") -> None:
    if not result.hits:
        return say(f"Version {result.version} has no schema.")
    features, parts = result.hits[0].data["features"], list(result.hits[0].data["parts"])
    say(f"Operator: {features['operator']}. Structure: {features['structure']}.")
    rows = (
        (hit.name, f"{hit.score:.3f}", *(f"{hit.data['parts'][part]:.2f}" for part in parts))
        for hit in result.hits
    )
    table(("Schema", "Score", *map(str.capitalize, parts)), rows)
    for warning in result.warnings:
        say(warning, "yellow")
    return None
