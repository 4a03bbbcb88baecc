"""Commands for the skill library."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from minutebook.daemon.cli.lazy import improving, library, outcomes, routing
from minutebook.daemon.cli.learn import proposals, skill_runs
from minutebook.daemon.cli.options import (
    AgentName,
    AsJson,
    At,
    Encoding,
    ItemName,
    Reason,
    SkipBadLines,
    open_session,
    optional_moment,
)
from minutebook.daemon.cli.output import count, report, say, shortened, some, table, warn
from minutebook.events.decoding import UTF_8
from minutebook.events.errors import MinutebookError

if TYPE_CHECKING:
    from minutebook.memory.sandbox import Access

app = typer.Typer()
skills = typer.Typer(no_args_is_help=True, help="Import, inspect and improve an agent's skills.")
app.add_typer(skills, name="skills")
skills.add_typer(skill_runs.app)

Folder = Annotated[
    Path, typer.Argument(metavar="DIR", help="A folder that holds a folder for each skill.")
]

_DESCRIPTION_WIDTH = 60


@skills.command("import")
def import_(
    agent: AgentName,
    folder: Folder,
    reason: Reason = "",
    encoding: Encoding = UTF_8,
    as_json: AsJson = False,
) -> None:
    """Adopt every Agent Skills folder under DIR. A bad one is reported, and the rest go in."""
    result = library.import_skills(open_session(), agent, folder, reason, encoding)
    _remark(result.refused, result.warnings)
    report(result, as_json, _render_imported)


@skills.command()
def starters(agent: AgentName, as_json: AsJson = False) -> None:
    """Adopt the five starter skills."""
    import_(agent, library.STARTERS, as_json=as_json)


@skills.command()
def export(agent: AgentName, folder: Folder, at: At = None, as_json: AsJson = False) -> None:
    """Write each skill under DIR, as a folder that meets the Agent Skills specification."""
    result = library.export_skills(open_session(), agent, folder, optional_moment(at))
    _remark(result.refused, result.warnings)
    done = f"Exported {count(result.exported, 'skill')} from version {result.version}."
    report(result, as_json, lambda _: say(done))
    if result.refused:
        raise typer.Exit(2)


@skills.command("list")
def list_(agent: AgentName, at: At = None, as_json: AsJson = False) -> None:
    """List the skills, with their success rates and grants."""
    report(library.listing(open_session(), agent, optional_moment(at)), as_json, _render_listing)


@skills.command()
def grant(
    agent: AgentName,
    name: ItemName,
    network: Annotated[
        bool, typer.Option("--network", help="Allow all of the host's network.")
    ] = False,
    read: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Allow reading this folder. Repeatable."),
    ] = None,
    write: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Allow writing in this folder. Repeatable."),
    ] = None,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    """Set what a skill's scripts may access, until it is rewritten. The default is nothing."""
    session, readable, writable = open_session(), read or (), write or ()
    view = library.grant(
        session, agent, name, network=network, readable=readable, writable=writable, reason=reason
    )
    reach = _access(view.access) or "nothing but their own folder"
    report(view, as_json, lambda _: say(f"The scripts of {view.name} may reach {reach}."))


@skills.command("outcomes")
def import_outcomes(
    agent: AgentName,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A file of rows with query, skill and success.")
    ],
    skip: SkipBadLines = False,
    encoding: Encoding = UTF_8,
    as_json: AsJson = False,
) -> None:
    """Record which skills worked for which queries."""
    result = outcomes.import_outcomes(open_session(), agent, file, skip_bad=skip, encoding=encoding)
    report(result, as_json, _render_outcomes)


@skills.command()
def train(agent: AgentName, as_json: AsJson = False) -> None:
    """Train the router that chooses skills. It is adopted if it is better on held-out outcomes."""
    result = improving.train(open_session(), agent)
    report(result, as_json, proposals.render, ok=result.state != "rejected")


@skills.command()
def tidy(agent: AgentName, as_json: AsJson = False) -> None:
    """Retire the skills that keep failing, and merge duplicates, through the gates."""
    report(improving.tidy(open_session(), agent), as_json, proposals.render_all)


@skills.command()
def route(
    agent: AgentName,
    query: Annotated[
        str | None, typer.Argument(metavar="QUERY", help="The task to choose a skill for.")
    ] = None,
    file: Annotated[Path | None, typer.Option(help="A file of rows with a query.")] = None,
    at: At = None,
    encoding: Encoding = UTF_8,
    as_json: AsJson = False,
) -> None:
    """Choose a skill for QUERY, or for each row of --file."""
    if (query is None) == (file is None):
        raise MinutebookError("Give either QUERY or --file.")
    queries = outcomes.read_queries(file, encoding) if file else [query or ""]
    result = routing.route_all(open_session(), agent, queries, optional_moment(at))
    report(result, as_json, lambda _: _render_routes(queries, result))


def _remark(
    refused: Iterable["library.SkillMessage"], warnings: Iterable["library.SkillMessage"]
) -> None:
    for verb, remarks in (("Refused", refused), ("Note on", warnings)):
        for remark in remarks:
            warn(f"{verb} {remark.name}: {remark.message}")


def _render_imported(result: "library.Imported") -> None:
    same = f" ({len(result.unchanged):,} unchanged)" if result.unchanged else ""
    say(f"Imported {count(result.imported, 'skill')}{same}: {some(result.skills)}.")
    say(f"Memory is at version {result.version}.")


def _render_listing(result: "library.Skills") -> None:
    rows = (
        (
            skill.name,
            skill.uses,
            "" if skill.success_rate is None else f"{skill.success_rate:.0%}",
            _access(skill.access),
            _short(skill.description),
        )
        for skill in result.skills
    )
    table(("Skill", "Uses", "Success", "Access", "Description"), rows)


def _access(access: "Access") -> str:
    folders = [*(f"{path} (read)" for path in access.readable), *access.writable]
    return ", ".join(["the network", *folders] if access.network else folders)


def _render_outcomes(result: "outcomes.OutcomesReport") -> None:
    for cause in result.skipped:
        say(f"Skipped {cause}")
    known = f" {result.repeated:,} more were already on record." if result.repeated else ""
    say(f"Recorded {count(result.outcomes, 'outcome')}.{known}")


def _render_routes(queries: list[str], result: "routing.Routes") -> None:
    chosen = zip(queries, result.routes, result.probabilities, strict=True)
    rows = (
        (_short(query), name or "(none fits)", f"{chance:.0%}" if chance else "")
        for query, name, chance in chosen
    )
    table(("Query", "Skill", "Probability"), rows)


def _short(text: str) -> str:
    return shortened(" ".join(text.split()), _DESCRIPTION_WIDTH)
