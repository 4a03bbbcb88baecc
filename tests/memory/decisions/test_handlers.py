import sys
from importlib import import_module

from minutebook.memory import schemas
from minutebook.memory.decisions import handlers
from minutebook.memory.schemas import solver


def test_a_stored_copy_of_our_own_handler_does_not_replace_todays(monkeypatch):
    monkeypatch.delitem(sys.modules, solver.__name__)
    # Importing it again changes these two, which must be put back.
    monkeypatch.setattr(schemas, "solver", solver)
    monkeypatch.setattr(handlers, "defined", {})

    handlers.load(solver.__name__, "STORED = True")
    assert not hasattr(import_module(solver.__name__), "STORED")
