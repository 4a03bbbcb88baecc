"""Commands that search memory."""

from typing import Annotated

import typer

from minutebook.daemon.cli.lazy import recall, reindex
from minutebook.daemon.cli.options import (
    AgentName,
    AsJson,
    At,
    Kind,
    Subject,
    open_session,
    optional_moment,
)
from minutebook.daemon.cli.output import (
    console,
    count,
    note,
    paragraph,
    progress_bar,
    report,
    say,
    shortened,
    warn,
)

app = typer.Typer()

_SHOWN_CHARACTERS = 600


@app.command("recall")
def search(
    agent: AgentName,
    query: Annotated[
        str, typer.Argument(metavar="QUERY", help="What to look for: words, a question or an id.")
    ],
    k: Annotated[int, typer.Option("-k", metavar="N", help="Print at most this many items.")] = 5,
    kind: Kind = None,
    subject: Subject = None,
    at: At = None,
    as_json: AsJson = False,
) -> None:
    """Search memory for the items that best match a query, by meaning and by exact words."""
    moment = optional_moment(at)
    result = recall.recall(open_session(), agent, query, k=k, kind=kind, subject=subject, at=moment)
    for warning in result.warnings:
        warn(f"Warning: {warning}")
    report(result, as_json, _render_hits)


@app.command("reindex")
def index_again(
    agent: AgentName,
    no_wait: Annotated[
        bool, typer.Option("--no-wait", help="Return at once, and let the workers finish.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Index every item with the configured embedder. The agent can keep working meanwhile."""
    tenths: set[int] = set()

    def on_progress(done: int, total: int) -> None:
        update(completed=done, total=total, description=(line := f"indexed {done:,} of {total:,}"))
        piped = not console(stderr=True).is_terminal
        if total and piped and (tenth := 10 * done // total) not in tenths:
            tenths.add(tenth)
            note(line)

    with progress_bar(None) as update:
        result = reindex.reindex(open_session(), agent, wait=not no_wait, on_progress=on_progress)
    report(result, as_json, _render_index)


def _render_hits(result: "recall.Recalled") -> None:
    if not result.hits:
        say(f"Nothing in version {result.version} matches.")
    for hit in result.hits:
        about = "" if hit.subject is None else f", about {hit.subject}"
        say(f"{hit.name} ({hit.kind}{about}, score {hit.score:.2f})", style="bold")
        paragraph(shortened(hit.text, _SHOWN_CHARACTERS))


def _render_index(result: "reindex.ReindexReport") -> None:
    say(f"Indexed {count(result.indexed, 'revision')} for the embedder {result.embedder}.")
    if result.unindexed:
        say(f"{result.unindexed:,} more to go. `minutebook status` counts what is left.")
