"""Commands for webhooks."""

from typing import Annotated

import typer

from minutebook.daemon.cli.lazy import managing
from minutebook.daemon.cli.options import AsJson, open_session
from minutebook.daemon.cli.output import count, report, say, warn, when

app = typer.Typer()
webhooks_app = typer.Typer(
    help="Manage the webhooks that tell you when an agent needs a person.", no_args_is_help=True
)
app.add_typer(webhooks_app, name="webhooks")


@webhooks_app.command("add")
def add_webhook(
    url: Annotated[str, typer.Argument(metavar="URL", help="Where to post the messages.")],
    types: Annotated[
        list[str] | None,
        typer.Option(
            "--type",
            metavar="T",
            help="Send only this type: alert.raised, proposal.waiting, effect.unsettled, "
            "budget.spent or verify.failed. Repeatable.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add a webhook for every agent, and print its signing secret once."""
    report(managing.add(open_session(), url, types or ()), as_json, _render_new)


@webhooks_app.command("list")
def list_webhooks(as_json: AsJson = False) -> None:
    """List the webhooks, each with its backlog and last error."""
    report(managing.listed(open_session()), as_json, _render_webhooks)


@webhooks_app.command("remove")
def remove_webhook(
    webhook: Annotated[
        int, typer.Argument(metavar="ID", help="The id that `webhooks list` shows.")
    ],
    as_json: AsJson = False,
) -> None:
    """Remove a webhook, and drop its backlog."""
    report(managing.remove(open_session(), webhook), as_json, _render_removed)


def _render_new(made: "managing.NewWebhook") -> None:
    warn(f"Webhook {made.id} gets {', '.join(made.types)}. Its secret is not shown again.")
    say(made.secret)


def _render_removed(removed: "managing.Webhook") -> None:
    say(f"Webhook {removed.id} is removed, with {count(removed.backlog, 'unsent message')}.")


def _render_webhooks(listing: "managing.Webhooks") -> None:
    if not listing.webhooks:
        say("There are no webhooks. `minutebook webhooks add URL` makes one.")
    for one in listing.webhooks:
        say(f"{one.id}  {one.url}", "bold")
        say(f"   Types: {', '.join(one.types)}")
        last = when(one.delivered) if one.delivered else "none yet"
        say(f"   Backlog: {one.backlog:,}. Given up: {one.dropped:,}. Last delivery: {last}.")
        if one.error:
            say(f"   {count(one.failures, 'failure')} in a row. Last error: {one.error}", "red")
