"""Each benchmark runs, at a tiny size. No time is checked here; sizes, which are steady, are."""

from importlib import import_module

import pytest

from tests.benchmarks.__main__ import NAMES
from tests.benchmarks.production import storage
from tests.benchmarks.support.figures import HEADER, Figure, at_least, at_most
from tests.benchmarks.support.lab import Lab


@pytest.fixture(scope="module")
def lab(services, tmp_path_factory):
    return Lab(services, tmp_path_factory.mktemp("lab"), scale=0.0005, keeps=False)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.slow
def test_it_runs_and_measures_something(lab, name, request):
    if name == "evidence":
        request.getfixturevalue("data")
    benchmark = import_module(f"tests.benchmarks.production.{name}")
    figures, header = list(benchmark.run(lab)), getattr(benchmark, "HEADER", HEADER)
    assert figures
    assert all(str(figure).count("|") == header.count("|") // 2 for figure in figures)


def test_a_miss_is_marked():
    assert str(Figure("Appends", 600, "/s", "bare", 1000, at_least(0.7))).endswith("**no** |")
    assert str(Figure("An action", 2900, "B", target=at_most(3000))).endswith("| yes |")


@pytest.mark.slow
def test_an_action_on_a_large_grid_takes_under_3_kb(lab):
    with lab.database() as url, lab.session(url) as session:
        assert 1000 < storage.per_action(session, url, 1000) < storage.MAX_PER_ACTION
