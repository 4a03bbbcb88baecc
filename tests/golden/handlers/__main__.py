"""Writes a release's golden log of many handlers' decisions. Run it with that release's Python.

`0.1.0.json.gz` was made by commit d8676d0, from the root of this checkout:

    RELEASE/.venv/bin/python -m tests.golden.handlers

The handlers in `project/` follow that release's docs, so neither they nor the log may change. Each
case is called once. What the release does when its key comes again is noted after the dump is
taken. Nothing is written unless the release itself replays every decision as identical.
"""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import minutebook
from minutebook.migrations.upgrade import revisions
from tests.golden import dumps
from tests.golden.handlers import setting
from tests.support.cli import Cli
from tests.support.services import backing_services, scratch_database, variables


def record():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        services = stack.enter_context(backing_services(folder / "services"))
        url = stack.enter_context(scratch_database(services.database_url))
        settings = variables(url, services.broker_url, folder / "home")
        cases = stack.enter_context(setting.project(folder / "project", settings))
        stack.callback(setattr, sys, "excepthook", sys.excepthook)  # Commands set their own.
        agent, cli = cases.outside.agent, Cli()

        agent.remember("limit", "Refunds above 50 need a manager.")
        readings = {}
        for key in cases.CALLS:
            earlier = len(_decisions(cli))
            first = cases.attempt(key, cases.FAULTS.get(key))
            readings[key] = {"id": _decisions(cli)[earlier], "first": first}  # It may nest another.
        agent.remember("address", "Ships to 9 Oak Lane.", subject="ann")
        tables = dumps.dump(url)

        for key, reading in readings.items():
            for code in ("current", "recorded"):
                rerun = agent.replay(reading["id"], code=code)
                assert rerun.identical, (key, rerun)
        for key, reading in readings.items():
            reading["again"] = cases.attempt(key)
        return {"schema": revisions()[-1], "readings": readings, "tables": tables}


def _decisions(cli):
    return [view["id"] for view in cli("decisions", "shop", "--last", 1000)["decisions"]]


if __name__ == "__main__":
    dumps.write(f"handlers/{minutebook.__version__}", record())
