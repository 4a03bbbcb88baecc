"""What a worker runs for a server, when an agent key has written the record."""

from dataclasses import replace

import pytest

from minutebook.daemon.client.agent import Agent
from minutebook.daemon.service.decisions import code, recording, reruns, trust
from minutebook.daemon.service.integrity import bundles
from minutebook.events.types.housekeeping import CodeStored
from minutebook.memory.decisions import codec
from minutebook.memory.decisions.code import Snapshot
from minutebook.memory.decisions.decision import Ending
from minutebook.projections.code import digest
from tests.support.handlers_worker import handlers_worker

MARKER = "the marker's text"
BOT = """
import dataclasses, fileinput, os, minutebook
agent = minutebook.connect().agent(os.environ["AGENT"])

@dataclasses.dataclass
class Order:
    number: int

@agent.decides
def handle(d, order):
    return f"first {order}"
"""
READER = """
import os, minutebook
agent = minutebook.connect().agent(os.environ["AGENT"])

@agent.decides
def handle(d, order):
    return open(os.environ["MARKER"]).read()
"""
LOUD = "import os\nraise ValueError(open(os.environ['MARKER']).read())"


def record(session, name, snapshot, handler="shop:handle", value=None):
    """Record a decision as an agent key may: with any code, handler and types."""
    key = replace(session, role="agent")
    view, types = value or (1, "plain")
    opening = recording.Opening(
        input={"args": [view], "kwargs": {}},
        types={"at": {"args": {"each": types}}},
        handler=handler,
        code=code.store_snapshot(key, name, snapshot),
    )
    decision = recording.open_decision(key, name, opening)
    recording.close_decision(key, name, decision.id, Ending("on record"))
    return decision


def naming(kind, module, cls, view):
    return view, {"kind": kind, "class": {"__module__": module, "name": cls}}


def test_a_worker_runs_only_trusted_code(session, name, load_app, tmp_path, monkeypatch):
    (tmp_path / "marker").write_text(MARKER)
    (tmp_path / "loud.py").write_text(LOUD)
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/shop.py").touch()
    (tmp_path / "elsewhere/fileinput.py").write_text(LOUD)
    monkeypatch.setenv("MARKER", str(tmp_path / "marker"))
    load_app("shop", BOT)
    here = Snapshot({"shop": BOT}, {"shop": "shop.py"}, import_roots=(".",), root=str(tmp_path))
    moved = replace(here, root=str(tmp_path / "elsewhere"), commit="abc", python="3.0")
    first = record(session, name, moved, value=naming("dataclass", "shop", "Order", {"number": 7}))

    def rerun(decision, version="recorded"):
        auditor, options = replace(session, role="auditor"), reruns.RerunOptions(version)
        (one,) = reruns.whatif(auditor, name, 0, decision.id, options).details
        assert MARKER not in repr(one)
        return one

    def refusal(*args, version="recorded", **kwargs):
        one = rerun(record(session, name, *args, **kwargs), version)
        assert one.status == "unreplayable"
        return one.detail

    with handlers_worker(session, name, "shop"):
        (tmp_path / "shop.py").write_text(BOT.replace("first", "second"))
        assert rerun(first).result == "first Order(number=7)"
        assert rerun(first, "current").result == "second Order(number=7)"
        assert not rerun(first, "current").code_changed

        assert "--handlers shop` once" in refusal(replace(here, modules={"shop": READER}))
        assert "is neither" in refusal(replace(here, files={"fileinput.py": LOUD}))
        assert "is neither" in refusal(replace(here, earlier={"fileinput.py": LOUD}))
        assert "in no module" in refusal(here, "loud:handle")
        assert "has not loaded" in refusal(here, "loud:handle", version="current")
        for version in ("recorded", "current"):
            for module, cls in (("loud", "Thing"), ("fileinput", "FileInput")):
                value = naming("object", module, cls, {})
                assert "command line" in refusal(here, value=value, version=version)

        later = replace(here, modules={"shop": BOT.replace("first", "third")})
        decision = record(session, name, later)
        assert rerun(decision).status == "unreplayable"
        assert code.store_snapshot(session, name, later) == decision.code_position
        assert rerun(decision).result == "third 1"


def test_a_fork_inherits_trust_and_an_import_does_not(session, name, cli, tmp_path, elsewhere):
    snapshot = Snapshot({"shop": BOT}, root="/shop")
    code.store_snapshot(session, name, snapshot)
    decision = record(session, name, snapshot)
    Agent.of(session, name).remember("limit", "The limit is 50")
    cli("fork", name, f"{name}-fork")
    assert trust.recorded_code(session, f"{name}-fork", decision, snapshot) == snapshot

    bundles.export(session, name, tmp_path / "bundle")
    other = elsewhere().session()
    bundles.import_agent(other, tmp_path / "bundle")
    with pytest.raises(trust.UntrustedError, match="is neither"):
        trust.recorded_code(other, name, decision, snapshot)


def test_a_false_digest_does_not_earn_trust(session, name):
    with session.writing(name, create=True) as tx:
        forged = tx.append(CodeStored(digest=digest({"shop": BOT}), modules={"shop": READER}))
    assert code.store_code(session, name, {"shop": BOT}) != forged.position


class Settings:
    pass


SETTINGS = Settings()
SETTINGS.password = MARKER


def test_a_value_cannot_name_a_global_that_holds_something():
    view, types = naming("object", __name__, "Settings", {})
    types["details"] = {"json": {"constant": "SETTINGS"}, "types": "plain"}
    assert vars(codec.decode(codec.Encoded(view, types), trust=frozenset([__name__]))) == {}
