"""The core with no plug-in registered, and with one of a user's own. `.ci/core` tests the rest."""

import sys
from importlib.metadata import EntryPoint

import pytest

from minutebook.daemon.console.observation_diffs import compare
from minutebook.daemon.environments import open_environment
from minutebook.events.errors import MinutebookError
from minutebook.memory import plugins
from minutebook.memory.items import Item
from minutebook.memory.rulebook import programs
from minutebook.memory.rulebook.evidence import Evidence
from minutebook.memory.rulebook.inducer import Inducer
from minutebook.memory.rulebook.proposer import Brief, ProposerError, Rulebook
from tests.support.corridor import CORRIDOR
from tests.worlds.agent import LocalAgent


@pytest.fixture
def register(monkeypatch):
    """Unregisters every plug-in. Call it to register one."""
    groups = {}
    monkeypatch.setattr(plugins, "_registered", lambda group: groups.get(group, {}))

    def register(group, name, value):
        groups[group] = {name: EntryPoint(name, value, f"minutebook.{group}")}

    return register


def test_the_core_learns_and_plans_alone(register):
    assert LocalAgent(CORRIDOR).learn(0, 40).play(range(4)) == [4, 3, 2, 1]
    assert not any(name.startswith("plugin_") for name in programs.policy())


def test_a_grid_is_shown_as_text(register):
    found = compare([[[0, 1], [1, 0]]])
    assert (found.pictures, found.fields) == ({}, {"the observation": ["[[0, 1], [1, 0]]"]})


@pytest.mark.parametrize("spec", ["arc:ls20", "gym:Unregistered-v0"])
def test_an_environment_without_its_plugin_says_what_to_install(register, spec):
    with pytest.raises(MinutebookError, match=r"plug-in.*pip install"):
        open_environment(spec)


def test_rules_without_their_family_are_not_compiled_to_nothing(register):
    rules = (Item("rule", "avatar", "", {"family": "grid", "kind": "avatar"}),)
    with pytest.raises(ProposerError, match=r"plug-in 'grid'.*pip install"):
        Inducer().compile(rules, Brief(Rulebook(), Evidence((), ()), ()))


def test_a_users_scheme_is_opened_by_its_plugin(register, tmp_path, monkeypatch):
    (tmp_path / "my_worlds.py").write_text("def opener(name, folder):\n    return name, folder\n")
    monkeypatch.syspath_prepend(tmp_path)
    register("environments", "mine", "my_worlds:opener")
    assert open_environment("mine:a:b", tmp_path) == ("a:b", tmp_path)
    del sys.modules["my_worlds"]


def test_a_plugin_that_cannot_be_imported_is_named(register):
    register("environments", "mine", "no_such_module:opener")
    with pytest.raises(MinutebookError, match=r"plug-in 'mine'.*No module named 'no_such_module'"):
        open_environment("mine:a")
