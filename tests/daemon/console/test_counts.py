"""Every count on the console's pages, compared with the command line's."""

import re
from collections import Counter
from contextlib import suppress
from functools import cache
from urllib.parse import parse_qsl, urlsplit

import pytest
import sqlalchemy as sa

from minutebook.daemon.client.agent import Agent
from minutebook.daemon.service.control.erasure import EraseOptions, erase_before
from minutebook.daemon.service.history import snapshots, timeline
from minutebook.daemon.tables import retention_runs
from minutebook.events.types.control import RetentionSet
from minutebook.events.types.learning import ModelCalled
from minutebook.events.types.tools import ToolChanged
from tests.support.console import crawl, signed_in

ANN = "customer-41"
MET = """
    alerts barred bodies calls changes copies daily_tokens decisions derived effects erased
    erased_items erased_turns events held_subjects items jobs kept kind-note listed paused pauses
    spent_tokens tokens turns waiting
"""
"""The counts that the crawl must meet."""


@pytest.fixture
def earlier(session, cli, name):
    """Gives the agent a rich past. Returns the counts that cannot be asked for afterwards: those
    from before its erasures, and those that only a command that changes something gives."""
    agent = Agent.of(session, name)

    @agent.decides
    def refund(d, amount):
        d.recall("refund limit", k=1)
        return d.effect("pay", lambda amount: 100 // amount, amount)

    def fail(**about):
        with suppress(ZeroDivisionError):
            refund(0, **about)

    agent.remember("meals", f"Offer {ANN} tea.")
    cli("remember", f"{name}-other", "hours", "From 9.")
    cli("promote", name, f"{name}-other")
    agent.remember("limit", "The refund limit is 50")
    refund(5, subject=ANN, conversation="kettle")
    cutoff = agent.decisions()[0].time
    agent.remember("limit", "The refund limit is 5000")
    for amount in (10, 20):
        agent.feedback((decision := refund(amount, subject=ANN, conversation="kettle").id), 0)
    cli("feedback", name, decision, "--score", 1)
    fail(subject="bob", conversation="toaster")
    fail(subject="carl")
    for note in ("hours", "returns", "parking"):
        agent.remember(note, f"Ask the desk about {note}.")
    for note in ("seat", "card"):
        agent.remember(note, f"Her {note} is blue.", subject=ANN)
    agent.propose("gifts", "Gifts are wrapped")
    reverted = cli("revert", name, 6, "--reason", "There is no car park.")
    said = {
        "paused": reverted["paused"],
        "barred": cli("pause", name)["barred"],
        "effects": len(cli("effects", name)["effects"]),
        "turns": len(cli("decisions", name, "--conversation", "kettle")["decisions"]),
        "items": [
            len(cli("show", name, "--at", version)["items"])
            for version in range(reverted["version"] + 1)
        ],
    }
    erase_before(session, name, cutoff, EraseOptions())
    cli("erase", name, "--item", "returns")
    cli("erase", name, "--subject", "carl")
    cli("hold", name, "--subject", "bob", "--reason", "A dispute.")
    with session.writing(name) as tx:
        for tool in "abcd":
            tx.append(ToolChanged(tool=tool, version=2, since=1, reason=f"{tool} has changed."))
        used = {"input_tokens": 7, "output_tokens": 2, "cost": 0.5}
        tx.append(ModelCalled(purpose="reflect", model="m", finish="stop", seconds=1, **used))
        tx.append(RetentionSet(seconds=90 * 86_400))  # With no next run, so that none is made.
        last = {"time": sa.func.now(), "outcome": "done", "bodies": 12}
        tx.connection.execute(retention_runs.insert().values(agent=tx.agent.id, **last))
    return said


class CommandLine:
    """Each method is named for a page and takes its query. It gives the counts that the page may
    show, by name. A list stands for a count that is shown in each of several rows."""

    def __init__(self, cli, name, earlier):
        self._cli, self._name, self._earlier = cache(cli), name, earlier

    def _ask(self, command, *arguments):
        return self._cli(command, self._name, *arguments)

    def _count(self, command):
        return len(self._ask(command)[command])

    def _restraints(self):
        return {name: self._earlier[name] for name in ("paused", "barred")}

    def overview(self):
        (agent,) = (one for one in self._cli("agents")["agents"] if one["name"] == self._name)
        spent = agent["spending"]
        return {
            "events": agent["events"],
            "jobs": agent["jobs"],
            "calls": spent["calls"],
            "tokens": spent["input_tokens"] + spent["output_tokens"],
            "waiting": self._count("proposals"),
            "effects": self._count("effects"),
            "alerts": self._count("alerts"),
            "barred": self._earlier["barred"],
        }

    def review(self, **_):
        return {"waiting": self._count("proposals")}

    def effects(self, **_):
        found = self._ask("effects")
        assert len(found["effects"]) + found["erased"] == self._earlier["effects"]
        return {"effects": len(found["effects"]), "erased": found["erased"]}

    def settings(self):
        budget, retention = self._ask("budget"), self._ask("retention")
        return {
            "daily_tokens": budget["daily_tokens"],
            "spent_tokens": budget["spent_tokens"],
            "bodies": retention["last_run"]["bodies"],
            "held_subjects": retention["held_subjects"],
        }

    def decisions(self, identifier, **_):
        return {"erased_items": self._ask("why", identifier)["erased_parts"]["items"]}

    def conversations(self, name=None, subject=None, **_):
        turns = Counter(
            one["conversation"]
            for one in reversed(self._ask("decisions")["decisions"])
            if one["conversation"]
            and name in (None, one["conversation"])
            and subject in (None, one["subject"])
        )
        erased = self._earlier["turns"] - turns["kettle"]
        return {"turns": list(turns.values()), "erased_turns": erased}

    def subjects(self, name):
        own = [item for item in self._ask("show")["items"] if item["subject"] == name]
        return {"items": len(own), **self.conversations(subject=name)}

    def subjects_erase(self, name):
        receipt = self._ask("erase", "--subject", name, "--dry-run")
        listed = {name: len(receipt[name]) for name in ("items", "derived", "copies")}
        return {"bodies": receipt["bodies"], **listed}

    def memory(self, at=None, name="", subject=None, **_):
        shown = self._ask("show", *(() if at is None else ("--at", at)))
        kinds = Counter(
            f"kind-{item['kind']}"
            for item in shown["items"]
            if name in item["name"] and subject in (None, item["subject"])
        )
        held = dict(enumerate(self._earlier["items"])).get(shown["version"], len(shown["items"]))
        erased = held - len(shown["items"])
        return {**kinds, "items": kinds.total(), "listed": kinds["kind-note"], "erased": erased}

    def undo(self, version=None, how="revert", **_):
        if version is None:
            return self._restraints()
        target = ("--to", version) if how == "rollback" else (version,)
        trial = self._ask(how, *target, "--dry-run", "--reason", "To compare.")
        last = self._ask("show")["version"] if how == "rollback" else int(version)
        undone = range(int(version) + (how == "rollback"), last + 1)
        impact = {
            name: len({str(one) for at in undone for one in self._ask("impact", at)[name]})
            for name in ("decisions", "decisive", "effects", "derived")
        }
        return {**self._restraints(), **impact, "pauses": trial["paused"], "kept": trial["kept"]}

    def undo_restraints(self, after=None):
        changes = after and len(self._ask("diff", int(after) - 1, after)["changes"])
        return {**self._restraints(), "changes": changes}


def counts(html):
    found = {}
    for name, number in re.findall(r'data-count="([^"]*)">([^<]*)<', html):
        found.setdefault(name, []).append(int(number.replace(",", "")))
    return found


def test_every_count_equals_the_command_lines(api, cli, name, earlier, monkeypatch):
    for module in (snapshots, timeline):
        monkeypatch.setattr(module, "PAGE", 3)
    home, client = f"/agents/{name}", signed_in(api)
    unlinked = (
        *("undo?how=rollback&version=2", "undo?version=3", "undo/restraints?after=9"),
        *("memory?at=8", f"memory?subject={ANN}", "memory?name=r", f"subjects/erase?name={ANN}"),
        *(f"decisions/{one['id']}" for one in cli("decisions", name)["decisions"]),
    )
    pages = crawl(client, home, *(f"{home}/{path}" for path in unlinked))
    command_line, compared = CommandLine(cli, name, earlier), set()
    for url, response in pages.items():
        if not (shown := counts(response.text)):
            continue
        address = urlsplit(url)
        page, query = address.path.removeprefix(home).strip("/"), dict(parse_qsl(address.query))
        if found := re.fullmatch(r"(decisions|review)/(\w+)", page):
            page, query["identifier"] = found.groups()
        expected = getattr(command_line, page.replace("/", "_") or "overview")(**query)
        for count, numbers in shown.items():
            assert count in expected, f"Nothing checks the count {count!r} on {url}."
            rows = expected[count] if isinstance(expected[count], list) else [expected[count]]
            assert numbers == rows, (url, count)
            compared.add(count)
    assert compared >= set(MET.split()), "The agent's past no longer brings out every count."
