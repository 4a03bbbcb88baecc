"""The router, with the default embedder: routing, training, rolling back, and upkeep."""

import random
from statistics import fmean

import pytest

from minutebook.daemon.service.skills import outcomes, routing
from tests.support import metatool
from tests.support.skills import manifest, write_folder, write_library, write_rows

LIBRARY = {
    "pdf-text": "Extracts the text from a PDF file.",
    "document-reader": "Reads out what a document says.",
    "weather": "Gives the weather forecast for a city.",
}
THINGS = "invoice contract report manual thesis receipt letter brochure résumé menu".split()  # noqa: SIM905
QUERIES = [f"Extract the text from this PDF {thing}" for thing in THINGS]


@pytest.fixture
def route(cli, name, tmp_path):
    def route(queries, *options):
        file = write_rows(tmp_path / "queries.jsonl", [{"query": query} for query in queries])
        return cli("skills", "route", name, "--file", file, *options)["routes"]

    return route


@pytest.fixture
def record(cli, name, tmp_path):
    def record(rows):
        rows = [dict(zip(("query", "skill", "success"), row, strict=True)) for row in rows]
        return cli("skills", "outcomes", name, write_rows(tmp_path / "outcomes.jsonl", rows))

    return record


@pytest.fixture
def library(cli, name, tmp_path):
    cli("skills", "import", name, write_library(tmp_path / "library", LIBRARY))


def preferring(winner, loser, queries):
    return [(query, skill, skill == winner) for query in queries for skill in (winner, loser)]


def test_descriptions_route_and_none_may_fit(library, route):
    queries = [QUERIES[0], "Will it rain in Oslo?", "Who composed Carmen?", "", "rain\0 \ud83d"]
    assert route(queries) == ["pdf-text", "weather", None, None, "weather"]
    assert route(queries[:1], "--at", 0) == [None]


@pytest.mark.parametrize("seen", [QUERIES[:2], QUERIES[:1] * 3, QUERIES[:8]])
def test_of_two_alike_it_prefers_what_works_until_rolled_back(
    library, route, record, cli, name, seen
):
    unseen = [*QUERIES[8:], "Will it rain in Oslo?", "Who composed Carmen?"]
    before = record(preferring("document-reader", "pdf-text", seen))["version"]
    assert route(unseen) == ["pdf-text", "pdf-text", "weather", None]
    trained = cli("skills", "train", name)["version"]
    assert route(unseen) == ["document-reader", "document-reader", "weather", None]
    cli("rollback", name, "--to", before, "--reason", "A test.")
    assert route(unseen) == ["pdf-text", "pdf-text", "weather", None]
    assert route(unseen[:1], "--at", trained) == ["document-reader"]
    assert "resume" in cli.error("skills", "train", name, status=1)


def test_failures_alone_turn_it_away(library, route, record, cli, name):
    record((query, "pdf-text", False) for query in QUERIES[:6])
    cli("skills", "train", name)
    assert route(QUERIES[8:]) == ["document-reader"] * 2


def test_weights_that_are_no_better_are_refused(library, route, record, cli, name):
    assert "has an outcome" in cli.error("skills", "train", name)
    rows = preferring("document-reader", "pdf-text", QUERIES[:8])
    record(rows)
    cli("skills", "train", name)
    assert record(rows)["repeated"] == len(rows)
    assert "too few" in cli("skills", "train", name, status=1)["verdicts"][0]["reason"]
    coin = random.Random(0)
    record((f"Forecast for town {n}", "weather", coin.random() < 0.5) for n in range(40))
    digest = cli("show", name)["digest"]
    assert cli("skills", "train", name, status=1)["state"] == "rejected"
    assert cli("show", name)["digest"] == digest


def test_a_new_skill_and_a_new_embedder_need_no_training(
    library, route, record, cli, name, tmp_path, monkeypatch
):
    record([*preferring("document-reader", "pdf-text", QUERIES), ("Rain today?", "weather", True)])
    cli("skills", "train", name)
    cli("skills", "import", name, write_library(tmp_path / "new", {"sign": "Signs a PDF file."}))
    assert route(["Sign this PDF for me", QUERIES[0]]) == ["sign", "document-reader"]
    monkeypatch.setenv("MINUTEBOOK_EMBEDDER", "none")
    assert route(QUERIES[:1]) == ["pdf-text"]
    cli("skills", "train", name)
    assert route(QUERIES[:1]) == ["document-reader"]


def test_a_bad_row_records_nothing(library, cli, name, tmp_path):
    file = tmp_path / "outcomes.csv"
    file.write_text("Query,Skill,Success\nRain?,weather,TRUE\nSun?,wether,no\nFog?,weather,maybe\n")
    assert "line 3" in cli.error("skills", "outcomes", name, file)
    assert cli.log(name, "outcome.reported") == []
    result = cli("skills", "outcomes", name, file, "--skip-bad-lines")
    assert (result["outcomes"], len(result["skipped"])) == (1, 2)


def test_subjects_keep_their_skills_and_erasure_reaches_the_weights(library, session, cli, name):
    cli("remember", name, "locker", "Opens locker 12.", "--kind", "skill", "--subject", "ann")
    for subject, found in (("ann", "locker"), ("bob", None), (None, None)):
        assert routing.route(session, name, "Open my locker", subject=subject).skill == found
    for query, skill, success in preferring("document-reader", "pdf-text", QUERIES[:4]):
        outcomes.report(session, name, query, skill, success, subject="ann")
    trained = cli("skills", "train", name)["version"]
    assert routing.route(session, name, QUERIES[9]).skill == "document-reader"
    cli("erase", name, "--subject", "ann", "--derived")
    for at in (None, trained):
        assert routing.route(session, name, QUERIES[9], at=at).skill == "pdf-text"


def test_tidying_retires_the_dead_and_merges_duplicates(library, record, cli, name, tmp_path):
    def forecaster(skill, sky):
        test = "from sky import SKY\ndef test(): assert SKY"
        text = manifest(skill, "Tells what the sky will look like.")
        files = {"SKILL.md": text, "scripts/sky.py": f"SKY = {sky!r}", "tests/test_sky.py": test}
        cli("skills", "import", name, write_folder(tmp_path / skill, files))

    forecaster("sky-a", "blue")
    forecaster("sky-b", "grey")
    record([*((query, "pdf-text", False) for query in QUERIES), ("Clouds?", "sky-b", True)])
    assert [view["state"] for view in cli("skills", "tidy", name)["proposals"]] == ["adopted"] * 2
    left = [skill["name"] for skill in cli("skills", "list", name)["skills"]]
    assert left == ["document-reader", "sky-b", "weather"]
    assert cli("skills", "tidy", name)["proposals"] == []


def test_training_helps_on_a_fifth_of_metatool(data, route, record, cli, name, tmp_path):
    """All of it is measured by tests.benchmarks.routing."""
    tools = {tool: " ".join(text.split()) for tool, text in list(metatool.tools(data).items())[::5]}
    assert cli("skills", "import", name, write_library(tmp_path / "tools", tools))["imported"] == 40
    train, test = (
        [pair for pair in side if pair[1] in tools] for side in metatool.split(data, seed=0)
    )

    def recall():
        routes = route([query for query, _ in test])
        return fmean(chosen == tool for chosen, (_, tool) in zip(routes, test, strict=True))

    untrained = recall()
    record((query, tool, True) for query, tool in train)
    cli("skills", "train", name)
    assert recall() >= max(0.85, untrained + 0.1)
