"""Commands that erase, and that forbid erasing."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from minutebook.daemon.cli.lazy import erasure, holds, maintenance, retention
from minutebook.daemon.cli.options import (
    AgentName,
    AsJson,
    DryRun,
    Kind,
    Reason,
    Subject,
    open_installation,
    open_session,
)
from minutebook.daemon.cli.output import count, report, say, table, when
from minutebook.events.errors import MinutebookError

if TYPE_CHECKING:
    from minutebook.daemon.service.control.receipts import ItemRef, Receipt

app = typer.Typer()


@app.command()
def erase(
    agent: AgentName,
    subject: Annotated[
        str | None, typer.Option(help="Erase all that concerns this person or account.")
    ] = None,
    conversation: Annotated[
        str | None, typer.Option(help="Erase all of this conversation.")
    ] = None,
    item: Annotated[str | None, typer.Option(help="Erase every revision of this item.")] = None,
    kind: Kind = None,
    older_than: Annotated[
        str | None,
        typer.Option(
            metavar="AGE",
            help="Erase all that is older than this, such as 90d, except current items.",
        ),
    ] = None,
    derived: Annotated[
        bool, typer.Option("--derived", help="Also erase the general items learned from it.")
    ] = False,
    compact: Annotated[
        bool,
        typer.Option("--compact", help="Then rewrite the tables' files. This locks the tables."),
    ] = False,
    reason: Reason = "",
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Delete text permanently, from all versions and forks. The log still verifies."""
    named = [one for one in (item, conversation) if one is not None]
    if len(named) > 1 or (not named and subject is None) == (older_than is None):
        raise MinutebookError(
            "Give --subject, or --item or --conversation with or without it; or else --older-than."
        )
    if kind is not None and item is None:
        raise MinutebookError("--kind says which item you mean, so give --item too.")
    if derived and older_than is not None:
        raise MinutebookError("Erasure by age spares what was learned, so drop --derived.")
    installation, options = open_installation(), erasure.EraseOptions(reason, derived, dry_run)
    session = installation.session()
    if item is not None:
        receipt = erasure.erase_item(session, agent, item, options, kind=kind, subject=subject)
    elif conversation is not None:
        receipt = erasure.erase_conversation(session, agent, conversation, options, subject=subject)
    elif subject is not None:
        receipt = erasure.erase_subject(session, agent, subject, options)
    else:
        before = datetime.now(UTC) - retention.parse_age(older_than or "")
        receipt = erasure.erase_before(session, agent, before, options)
    report(receipt, as_json, _render_receipt)  # First, since it cannot be had again.
    if compact and not dry_run:
        maintenance.compact(installation)


@app.command("retention")
def show_or_set_retention(
    agent: AgentName,
    age: Annotated[
        str | None,
        typer.Argument(
            metavar="[AGE]", help="An age such as 90d, or off. Omit it to see the setting."
        ),
    ] = None,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    """Show or set the age at which the workers erase text, in all forks."""
    if age is None:
        setting = retention.retention(open_session(), agent)
    else:
        setting = retention.set_retention(open_session(), agent, age, reason)
    report(setting, as_json, _render_retention)


@app.command()
def hold(
    agent: AgentName,
    reason: Reason,
    subject: Subject = None,
    release: Annotated[bool, typer.Option("--release", help="Lift the hold.")] = False,
    as_json: AsJson = False,
) -> None:
    """Place a legal hold on an agent or one subject. It blocks erasure."""
    change = holds.release if release else holds.hold
    report(change(open_session(), agent, reason, subject), as_json, _render_holds)


@app.command("holds")
def list_holds(agent: AgentName, as_json: AsJson = False) -> None:
    """List the legal holds on an agent and on its parent and forks."""
    report(holds.listed(open_session(), agent), as_json, _render_holds)


def _render_retention(setting: "retention.Retention") -> None:
    if setting.paused:
        say(retention.how_to_resume([setting.set_on]), "yellow")
        say(f"It was set to {setting.age}, and erases nothing meanwhile.")
    elif setting.age:
        say(f"Text older than {setting.age} is erased from {setting.set_on} and its forks.", "bold")
    else:
        say(f"Retention is off for {setting.set_on} and its forks.", "bold")
    if last := setting.last_run:
        outcomes = {
            "done": f"erased the text of {count(last.bodies, 'event')}",
            "held": "erased nothing, because of a legal hold",
            "failed": f"failed. `minutebook log {setting.set_on} --type job.failed` says why",
        }
        say(f"The last run, at {when(last.time)}, {outcomes[last.outcome]}.")
    if setting.next_run:
        say(f"The next run is due at {when(setting.next_run)}, and needs a worker.")
    if setting.age and setting.blocked:
        say("A legal hold on everything stops it until that is released.")
    elif setting.age and setting.held_subjects:
        say(f"It passes over {count(setting.held_subjects, 'subject')} under a legal hold.")


def _render_receipt(receipt: "Receipt") -> None:
    if not receipt.bodies:
        say("Nothing matches, so nothing was erased.", "bold yellow")
        say("Check the agent and the spelling, unless it has been erased before.")
        return
    verb = "Erased" if receipt.done else "Would erase"
    say(f"{verb} the text of {count(receipt.bodies, 'event')}.", "bold")
    _render_items(receipt.items)
    if any(item.kind == "router" and item.in_force for item in receipt.items):
        say("The router holds embeddings of that text. `minutebook skills train` makes a new one.")
    if receipt.derived:
        fate = "go too" if receipt.derived_erased else "stay"
        say(f"The revisions of general items that were learned from it {fate}:")
        _render_items(receipt.derived)
    if receipt.derived and not receipt.derived_erased:
        how = "`erase --item NAME` erases one" if receipt.done else "--derived erases them too"
        say(f"No quotation was found in them, but review them. {how}.")
    _render_what_remains(receipt)
    if receipt.copies:
        say("Promotion made copies, which stay. To erase them:", "bold")
    for copy in receipt.copies:
        say(f"  {copy.command}")
    if receipt.entries:
        say(f"Receipt: by {receipt.actor} at {when(receipt.time)}, recorded as")
    for entry in receipt.entries:
        say(f"  event {entry.position} of {entry.agent}, leaf hash {entry.leaf_hash}")


def _render_what_remains(receipt: "Receipt") -> None:
    erased = receipt.items + receipt.derived if receipt.derived_erased else receipt.items
    if any(item.in_force for item in erased):
        say("An item whose current text is erased leaves memory. No earlier text takes its place.")
    for text in receipt.earlier_texts:
        say(
            f"An earlier text of {text.name} is not erased. To put it back, copy it from "
            f"`minutebook show {text.agent} --at {text.version}`."
        )


def _render_items(items: "list[ItemRef]") -> None:
    if items:
        texts = {True: "its current text", False: "only past or proposed texts"}
        table(None, ((i.agent, i.kind, i.name, texts[i.in_force]) for i in items))


def _render_holds(listing: "holds.Holds") -> None:
    say(f"{count(len(listing.holds), 'hold')} in force.")
    if listing.holds:
        rows = ((h.agent, h.subject or "everything", h.reason) for h in listing.holds)
        table(("Placed on", "Covers", "Reason"), rows)
