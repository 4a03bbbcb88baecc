"""What is read off a screen: things, changes, gauges and measures."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from minutebook.daemon.plugins.screens.sandboxed.gauges import GaugeFinder
from minutebook.daemon.plugins.screens.sandboxed.measures import grounded, measured
from minutebook.daemon.plugins.screens.sandboxed.pixels import Box, Screen, changes, things
from minutebook.daemon.plugins.screens.sandboxed.scenes import Scene
from tests.worlds.sketches import sketch

grids = st.lists(st.lists(st.integers(0, 2), min_size=6, max_size=6), min_size=5, max_size=5)


@given(grids)
def test_things_are_what_a_flood_fill_finds(rows):
    unseen, expected = {(x, y) for y in range(5) for x in range(6)}, []
    while unseen:
        found = [unseen.pop()]
        for x, y in found:
            near = {(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)} & unseen
            found += [(a, b) for a, b in near if rows[b][a] == rows[y][x]]
            unseen -= set(found)
        xs, ys = zip(*found, strict=True)
        expected.append((rows[y][x], Box(min(xs), min(ys), max(xs) + 1, max(ys) + 1), len(found)))
    screen = Screen.of({"frame": rows})
    assert sorted((t.colour, t.box, t.size) for t in things(screen)) == sorted(expected)
    assert all(screen.cells[t.spot] == t.colour for t in things(screen))


@given(grids, grids)
def test_the_changes_turn_one_screen_into_the_other(old, new):
    before, after = Screen.of({"frame": old}), Screen.of({"frame": new})
    assert before.pasted((box, after.cut(box)) for box in changes(before, after)) == after


@pytest.mark.parametrize(
    ("drawn", "gauge"),
    [
        (lambda n: Box(0, 31, n, 32), Box(0, 31, 32, 32)),
        (lambda n: Box(1, 32 - 2 * n, 3, 32), Box(1, 0, 3, 32)),
        (lambda n: Box(0, 20, n, 21), Box(0, 20, 32, 21)),
        (lambda n: Box(n, 31, n + 3, 32), None),
        (lambda n: Box(0, 10, n, 20), None),
    ],
    ids=["at the edge", "upright", "inland", "a thing that slides", "a flood"],
)
def test_a_gauge_is_told_from_play(drawn, gauge):
    ground = Screen(bytes(32 * 32), 32)
    ground = ground.pasted([(gauge, b"\1" * gauge.area)] if gauge else [])
    screens = [ground.pasted([(drawn(n), b"\2" * drawn(n).area)] if n else []) for n in range(8)]
    watch = GaugeFinder()
    for n in range(7):
        watch.see(screens[n], n % 2, screens[n + 1], screens[0])
    assert [found.box for found in watch.gauges] == ([gauge] if gauge else [])


def gauges_after(*bottom_rows):
    screens = [sketch(*["." * 16] * 15, row.ljust(16, ".")) for row in bottom_rows]
    finder = GaugeFinder()
    for n in range(1, len(screens)):
        finder.see(screens[n - 1], n, screens[n], screens[0])
    return finder.gauges


def test_what_a_restart_clears_is_no_gauge():
    assert gauges_after("8.8.8", "1...2", "1.3.2", "8.8.8") == ()


def test_a_cursor_that_was_taken_for_a_gauge_is_dropped():
    mistaken = "", "9", "9.9"
    assert gauges_after(*mistaken)
    assert gauges_after(*mistaken, "", "....9", "", "......9") == ()


def measure(name, first, now):
    return measured(Scene(now), grounded(name, Scene(first)))


def test_two_framed_pictures_of_one_size_are_compared():
    def pictures(*rows):
        model = ["11111"] * 2 + ["22222"] * 3
        lines = [f".{left}.{right}." for left, right in zip(model, rows, strict=True)]
        return sketch("." * 13, *lines, "." * 13)

    blank, half = pictures(*["11111"] * 5), pictures(*["11111"] * 4, "22222")
    assert [measure(("panels",), blank, now) for now in (blank, half)] == [15, 10]


def test_only_colours_that_open_as_a_pair_are_drawn_together():
    first, later = sketch("11....11.22.22.22"), sketch("...11.11.22....22")
    assert measure(("pairs", "near"), first, later) == measure(("pairs", "near"), first, first) / 2


def test_a_covered_colour_is_taken_to_be_where_it_began():
    assert measure(("offset", 1, 2), sketch("1....2"), sketch("...1.3")) == 2
