"""Time in a log whose clock was wrong for a while."""

from datetime import UTC, datetime, timedelta

import pytest

from minutebook.daemon.health.doctor import run_checks
from minutebook.events.clock import TimeIndex
from tests.ops.processes import query
from tests.support.cli import Cli

cli = Cli()
START = datetime(2020, 1, 1, tzinfo=UTC)


def day(number):
    return START + timedelta(number)


@pytest.mark.parametrize(
    ("stamps", "today", "expected"),
    [
        pytest.param([1, 2, 2, 5], 9, {0: 0, 2: 3, 4: 3, 5: 4}, id="right"),
        pytest.param([1, 367, 3, 4], 9, {2: 1, 3: 3, 4: 4}, id="ahead"),
        pytest.param([1, 367, 3, 4, 400], 900, {2: 1, 3: 3, 399: 4}, id="ahead, long ago"),
        pytest.param([1, 367, 368, 369, 5], 900, {4: 1, 5: 5}, id="mostly ahead"),
        pytest.param([366, 2, 3], 9, {1: 0, 2: 2}, id="ahead at first"),
        pytest.param([1, 367, 367, 367], 9, {8: 1, 9: 4}, id="stuck ahead"),
        pytest.param([1, 367, 367, 367, 7], 9, {6: 1, 7: 5}, id="stuck, then recovered"),
        pytest.param([1, 2, -362, 4], 9, {0: 0, 2: 2, 3: 2, 4: 4}, id="behind"),
        pytest.param([1, 2, -362, -361], 9, {0: 0, 8: 2, 9: 4}, id="still behind"),
        pytest.param([1, 400, 730, 366, 732], 800, {399: 1, 731: 3, 732: 5}, id="behind, old log"),
        pytest.param([1, 730, 366, 732], 800, {400: 1, 731: 2}, id="behind, idle log"),
        pytest.param([1, 367, -362, 4], 9, {0: 0, 3: 1, 4: 4}, id="ahead, then behind"),
    ],
)
def test_a_wrong_stamp_gives_way_to_the_next_right_one(stamps, today, expected):
    setbacks = [p for p in range(2, len(stamps) + 1) if stamps[p - 1] < stamps[p - 2]]
    chronology = TimeIndex(lambda p: day(stamps[p - 1]), len(stamps), setbacks, day(today))
    assert {at: chronology.position_at(day(at)) for at in expected} == expected


@pytest.fixture
def set_clock(elsewhere, monkeypatch):
    """Switch to a new database. Call this to put its clock out by some days."""
    url = elsewhere().database_url()
    monkeypatch.setenv("MINUTEBOOK_EMBEDDER", "none")
    cli("agents")
    database = query(url, "SELECT current_database()")
    query(url, f"ALTER DATABASE {database} SET search_path = public, pg_catalog")
    return lambda days: query(
        url,
        "CREATE OR REPLACE FUNCTION public.clock_timestamp() RETURNS timestamptz "
        f"RETURN pg_catalog.clock_timestamp() + interval '{days} days'",
    )


def ago(days):
    return (datetime.now(UTC) - timedelta(days)).isoformat()


def clock_check():
    return next(check for check in run_checks() if check.name == "clock")


@pytest.mark.parametrize("error", [365, -365])
def test_time_recovers_from_a_clock_that_was_a_year_out(set_clock, error, elsewhere, tmp_path):
    for days, text in ((-6, "first"), (-4 + error, "second"), (-2, "third"), (0, "fourth")):
        set_clock(days)
        cli("remember", "shop", "stock", text)
    last = datetime.fromisoformat(cli.log("shop")[-1]["time"])
    assert abs(datetime.now(UTC) - last) < timedelta(hours=1)
    assert cli("verify", "shop")["ok"]
    assert (clock_check().state, "shop" in clock_check().detail) == ("warning", True)

    def versions(agent):
        return [cli("show", agent, "--at", ago(days))["version"] for days in (7, 5, 1, 0)]

    cli("fork", "shop", "twin")
    assert versions("shop") == versions("twin") == [0, 1, 3, 4]
    cli("export", "shop", "-o", tmp_path / "bundle")
    for age, left in (("5d", {"second", "third"}), ("1d", set())):
        cli("erase", "shop", "--older-than", age)
        text = cli.text("log", "shop", "--json")
        assert {word for word in ("first", "second", "third") if word in text} == left

    elsewhere()
    cli("import", tmp_path / "bundle")
    assert versions("shop") == [0, 1, 3, 4]


def test_doctor_sees_a_clock_that_is_wrong_now(set_clock):
    cli("remember", "shop", "stock", "Tea.")
    assert clock_check().state == "ok"
    set_clock(365)
    assert "ahead of this host's" in clock_check().detail
