"""The command that checks a set-up."""

from typing import Annotated

import typer

from minutebook.daemon.cli.lazy import doctor
from minutebook.daemon.cli.options import AsJson
from minutebook.daemon.cli.output import count, report, say

app = typer.Typer()

_STYLES = {"ok": None, "warning": "yellow", "failed": "red", "skipped": "dim"}


@app.command("doctor")
def check_setup(
    call_model: Annotated[
        bool, typer.Option("--call-model", help="Also send the model one short request.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check this set-up, and say what to do next. Exits 1 if a check fails."""
    checks = []
    for check in doctor.run_checks(call_model=call_model):
        checks.append(check)
        if not as_json:
            say(f"{check.state:<8} {check.name:<12} {check.detail}", _STYLES[check.state])
    states: list[str] = [check.state for check in checks]
    ok = "failed" not in states
    report({"ok": ok, "checks": checks}, as_json, lambda _: _render_diagnosis(states), ok=ok)


def _render_diagnosis(states: list[str]) -> None:
    say()
    if "failed" in states:
        say(f"{count(states.count('failed'), 'check')} failed. Begin with the first.", "red")
    elif "warning" in states:
        say(f"It will work, with {count(states.count('warning'), 'warning')}.", "yellow")
    else:
        say("All is well.", "green")
