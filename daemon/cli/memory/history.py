"""Commands that read an agent's log and memory."""

from typing import Annotated

import typer

from minutebook.daemon.cli.lazy import overview, snapshots, timeline, versions
from minutebook.daemon.cli.options import (
    AgentName,
    AsJson,
    At,
    clamped,
    open_session,
    optional_moment,
)
from minutebook.daemon.cli.output import (
    count,
    dollars,
    paragraph,
    report,
    say,
    shortened,
    table,
    to_json,
    when,
)
from minutebook.events.names import ERASED

app = typer.Typer()

_LONGEST_BODY = 160
_LAST_KINDS = {"executable": 1, "rival": 2}
"""Code, and then a population's other rulebooks, come after what the agent itself holds."""


@app.command()
def agents(as_json: AsJson = False) -> None:
    """List the agents."""
    report(overview.agents(open_session()), as_json, _render_agents)


@app.command()
def show(
    agent: AgentName,
    at: At = None,
    code: Annotated[bool, typer.Option("--code", help="Also print the rulebook's code.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print an agent's memory, as it is or as it was."""
    snapshot = snapshots.show(open_session(), agent, optional_moment(at))
    report(snapshot, as_json, lambda _: render_snapshot(snapshot, code=code))


@app.command("versions")
def list_versions(agent: AgentName, as_json: AsJson = False) -> None:
    """List the versions of memory, with what changed and how often each mispredicted."""
    report(versions.versions(open_session(), agent), as_json, _render_versions)


@app.command()
def log(
    agent: AgentName,
    of: Annotated[
        str | None,
        typer.Option(
            "--type", help="Print only this type of event, such as verdict.given, or just verdict."
        ),
    ] = None,
    after: Annotated[
        int, typer.Option(min=0, callback=clamped, help="Start after this position.")
    ] = 0,
    as_json: AsJson = False,
) -> None:
    """Print an agent's events, oldest first."""
    for event in timeline.log(open_session(), agent, of, after):
        print(to_json(event) if as_json else _event_line(event))


def render_snapshot(snapshot: "snapshots.MemoryView", *, code: bool = False) -> None:
    say(f"Version {snapshot.version}, digest {snapshot.digest[:16]}", "bold")
    if not snapshot.items:
        say("Memory is empty.")
    for item in sorted(snapshot.items, key=lambda item: _LAST_KINDS.get(item.kind, 0)):
        say()
        say(" · ".join(filter(None, [f"{item.kind} {item.name}", *_remarks(item)])), "cyan")
        if item.kind != "executable":
            paragraph(item.text)
        elif code:
            say(item.text)
        else:
            paragraph(
                f"{count(len(item.text.splitlines()), 'line')} of Python; --code prints them."
            )


def _remarks(item: "snapshots.ItemView") -> list[str]:
    tested = int(item.stats.get("support", 0) + item.stats.get("confirmed", 0))
    missed = int(item.stats.get("missed", 0))
    return [
        f"about {item.subject}" if item.subject else "",
        "pinned" if item.pinned else "",
        f"borne out {count(tested, 'time')}" if tested else "",
        f"missed {count(missed, 'time')}" if missed else "",
    ]


def _render_agents(listing: "overview.Agents") -> None:
    if not listing.agents:
        return say("There are no agents yet. `minutebook demo` makes one.")
    rows = (
        (
            a.name,
            a.version,
            a.events,
            "paused" if a.paused else "on",
            a.jobs,
            dollars(a.spending.cost),
        )
        for a in listing.agents
    )
    return table(("Agent", "Version", "Events", "Learning", "Jobs", "Spent"), rows)


def _render_versions(listing: "versions.Versions") -> None:
    rows = [
        (v.version, when(v.time), f"{v.mispredictions} of {v.predictions}", v.summary)
        for v in listing.versions
    ]
    if any(v.predictions for v in listing.versions):
        table(("Version", "Time", "Mispredicted", "Summary"), rows)
    else:
        table(("Version", "Time", "Summary"), ((v, time, summary) for v, time, _, summary in rows))


def _event_line(event: "timeline.EventView") -> str:
    body = shortened(to_json(event.body), _LONGEST_BODY)
    cause = f"←{event.cause}" if event.cause else ""
    erased = f"{ERASED} " if event.erased else ""
    return f"{event.position:>7} {cause:<8} {when(event.time)} {event.type:<21} {erased}{body}"
