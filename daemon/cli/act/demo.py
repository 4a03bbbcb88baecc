"""The command that runs a demo."""

from typing import Annotated, Literal

import typer

from minutebook.daemon.cli.options import AsJson
from minutebook.daemon.cli.output import console, to_json

app = typer.Typer()


@app.command()
def demo(
    name: Annotated[
        Literal["desk", "doorkey"],
        typer.Argument(
            metavar="NAME", help="The demo: desk (a support desk) or doorkey (a grid world)."
        ),
    ] = "desk",
    as_json: AsJson = False,
) -> None:
    """Watch an agent learn from nothing, then audit it and undo a change. Needs no model."""
    from minutebook.daemon.cli.act.demos import desk, doorkey

    console().quiet = as_json
    try:
        result = desk.perform() if name == "desk" else doorkey.perform()
    finally:
        console().quiet = False
    if as_json:
        print(to_json(result))
    if not result.replay.ok:
        raise typer.Exit(1)
