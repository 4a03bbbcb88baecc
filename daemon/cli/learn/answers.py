"""The command that checks one answer."""

from typing import Annotated

import typer

from minutebook.daemon.cli.lazy import answers
from minutebook.daemon.cli.options import AsJson, open_installation
from minutebook.daemon.cli.output import report, say

app = typer.Typer()


# An answer such as -3 is not an option.
@app.command(context_settings={"ignore_unknown_options": True})
def check_answer(
    gold: Annotated[str, typer.Argument(metavar="GOLD", help="The right answer.")],
    answer: Annotated[str, typer.Argument(metavar="ANSWER", help="An answer, or a whole reply.")],
    as_json: AsJson = False,
) -> None:
    """Say whether two mathematical answers are equal. Exit with 0 if they are, and 1 if not."""
    with answers.Checker(open_installation().sandbox) as checker:
        result = checker.check(gold, answer)
    equal = result == "equal"
    found = {"equal": equal, "result": result, "answer": answers.final_answer(answer)}
    report(found, as_json, lambda _: say(result), ok=equal)
