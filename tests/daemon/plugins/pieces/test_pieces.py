"""Each trait of the pieces family: what it does, that it reads, and that the search finds it."""

import itertools
import random
from functools import partial

import pytest

from minutebook.daemon.plugins.grid.runtime.perception import Grid, View
from minutebook.daemon.plugins.pieces.induction.fitting import Fitter
from minutebook.daemon.plugins.pieces.reading.examples import Examples
from minutebook.daemon.plugins.pieces.runtime.board import STILL, Board
from minutebook.daemon.plugins.pieces.runtime.hints import Hints
from minutebook.daemon.plugins.pieces.runtime.turn import play
from minutebook.daemon.plugins.pieces.runtime.world import World
from minutebook.daemon.plugins.pieces.writing.wording import words
from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from minutebook.memory.rulebook.inducer.family import Case
from minutebook.memory.rulebook.proposer import Brief, Rulebook

VIEW = View("text", ((),), ())
RIGHT, UP, WAIT, CLICK = range(4)
BASICS = {
    ("ground",): ".",
    ("steered", "@"): "with",
    ("action", RIGHT): ("move", (0, 1)),
    ("action", UP): ("move", (-1, 0)),
    ("action", CLICK): ("click", 0, 1),
    ("meets", None, "t"): ("yields",),
}
BOX = {("loose", "b"): True, ("meets", None, "b"): ("is-pushed",)}
FALLS = {("falls", "@"): "fully"}
STORIES = {
    "push": (BOX, "@b.. > .@b. > ..@b > ..@b"),
    "no chain": (BOX, "@bb. > @bb."),
    "chain": (BOX | {("meets", "b", "b"): ("is-pushed",)}, "@bb. > .@bb"),
    "body": (BOX | {("body", "b"): "b"}, "@b./.b. > .@b/..b"),
    "kick": (BOX | {("meets", None, "b"): ("is-kicked",), ("slides", "b"): True}, "@b.. > @..b"),
    "fill": (BOX | {("meets", "b", "o"): ("merges", ".")}, "@bo > .@."),
    "look": (BOX | {("look", "b", "t"): "B"}, "@bt. > .@B. > ..@b"),
    "dig": ({("leaves", "@", "t"): "."}, "@t. > .@. > ..@"),
    "ice": ({("carries", "t"): "onward"}, "@tt.. > .tt@."),
    "belt": ({("carries", "t"): (1, 0)}, "@t/.. > .t/.@"),
    "grip": ({("slides", "@"): True, ("carries", "t"): "nowhere"}, "@.t. > ..@. > ..t@"),
    "portal": ({("carries", "t"): "across"}, "@t#t > .t#@"),
    "trap": ({("traps", "@", "t"): True}, "@t. > .@. > .@."),
    "switch": ({("triggers", "t"): (("D", "."),)}, "@t#D > .@#."),
    "exit": ({("exits", "@"): True}, ".@ > .."),
    "slide off": (
        {("body", "@"): "@", ("slides", "@"): True, ("exits", "@"): True},
        ".@@. > ....",
    ),
    "pushed off": (BOX | {("exits", "b"): True}, "@b > .@"),
    "late exit": ({("ripens",): ("t", False, ("D", "d"))}, "@t.#D > .@.#d > .t@#d"),
    "plate": ({("ripens",): ("t", True, ("D", "d"))}, "@t.#D > .@.#d > .t@#D"),
    "late stop": (
        {("slides", "@"): True, ("meets", None, "D"): ("yields",), ("leaves", "@", "t"): "."}
        | {("stops", "D"): "t"},
        "@tD. > ..@.",
    ),
    "wrap": ({("wraps",): True}, "..@ > @.."),
    "ladder": (FALLS | {("holds", "t"): "both"}, "@t./#t. > .@./#t. > .t./#t@"),
    "climb": ({("climbs", "@"): True}, "../@# > .@/.#"),
    "upwards": (FALLS | {("gravity",): (-1, 0)}, "#./@. > #@/.."),
    "overturn": (FALLS | {("switch",): WAIT, ("overturns",): True}, "../@. w @./.. w ../@."),
    "crush": (
        {("loose", "b"): True, ("falls", "b"): "stepwise", ("meets", "b", "@"): ("is-taken",)},
        "b/./@ w ./b/@ w ././b",
    ),
    "against": ({("steered", "T"): "against"}, "@...T > .@.T."),
    "separate": ({("steered", "T"): "with", ("for", RIGHT): "T"}, "@.T. > @..T"),
    "traffic": (
        {("roams", "c"): ("heads", (0, -1)), ("wraps",): True},
        ".c./@.. w c../@.. w ..c/@..",
    ),
    "lanes": (
        {("roams", "c"): ("lanes", 0, 3, ((0, 1), (1, -1)))},
        ".c./c../@.. w ..c/..c/@.. w c../.c./@..",
    ),
    "patrol": ({("roams", "g"): ("patrols", 2, True)}, "@#g. ? @#.g w @#.g w @#g."),
    "merge once": (
        {("steered", "b"): "with", ("slides", "b"): True, ("steered", "c"): "with"}
        | {("meets", "c", "c"): ("merges", "d"), ("meets", "b", "b"): ("merges", "c")},
        "cbb > .cc",
    ),
    "tail": ({("drags", "@"): "s"}, "ss@./.... > .ss@/...."),
    "growth": ({("drags", "@"): "s", ("feeds", "t"): True}, "s@t > ss@"),
    "toll": (
        {("meets", None, "t"): ("yields",), ("leaves", "@", "t"): ".", ("leaves", "@", "D"): "."}
        | {("meets", None, "D"): ("costs", "t")},
        "@tDDt > .@DDt > ..@Dt > ..@Dt",
    ),
    "touch": ({("flips", None, "D"): ".", ("action", WAIT): ("touch", "around")}, "D@.D w .@.D"),
    "lock": (
        {("flips", None, "D"): ".", ("action", WAIT): ("touch", "around"), ("locked", "D"): "t"},
        "D@t w D@t > D.@ > D.@",
    ),
    "sliding puzzle": ({("click", None): "gap"}, "ab. c a.b"),
    "beckon": ({("click", None): "beckon"}, "@.. c .@."),
    "place": (
        {("loose", "p"): True, ("flips", None, "@"): "p", ("click", None): "place"},
        "../.@ c .p/..",
    ),
    "button": (
        {("click", "p"): "cell", ("also", "p"): "D", ("flips", "p", "D"): "."},
        "@p#D c @p#.",
    ),
}
"""Frames, with "/" between rows, and the actions between them. After "?" nothing is predicted."""
ACTIONS = {">": RIGHT, "w": WAIT, "?": WAIT, "c": CLICK}


def parts(story):
    frames = [frame.replace("/", "\n") + "\n" for frame in story.split()[::2]]
    return frames, story.split()[1::2]


@pytest.mark.parametrize(("traits", "story"), STORIES.values(), ids=STORIES)
def test_the_simulator_plays_a_trait_and_the_rulebook_can_say_it(traits, story):
    (start, *frames), signs = parts(story)
    world = World(VIEW, BASICS | traits, {}, {}, {})
    state = world.init(start)
    for sign, frame in zip(signs, frames, strict=True):
        state = world.step(state, ACTIONS[sign])
        assert world.render(state) == ("<unknown>" if sign == "?" else frame)
        state = world.sync(state, frame)
    assert not any("{" in words(*trait) for trait in traits.items())


@pytest.mark.parametrize(("traits", "story"), STORIES.values(), ids=STORIES)
def test_the_search_mends_a_table_that_lacks_its_last_trait(traits, story):
    frames, signs = parts(story)
    steps = tuple(
        Transition(n, frames[n], ACTIONS[sign], frames[n + 1], "playing")
        for n, sign in enumerate(signs)
    )
    evidence = Evidence(tuple(range(12)), (Episode(0, frames[0], steps),))
    examples = Examples(Case(Brief(Rulebook(), evidence, ())), VIEW)
    start = BASICS | dict(list(traits.items())[:-1])
    assert not Fitter(examples, 2_000).fit(start, (), warm=False).errors


@pytest.mark.parametrize(
    ("halts", "frame"), [(True, ".@#c.\n"), ("won", ".@#c.\n"), ("lost", ".@#.c\n")]
)
def test_a_step_may_stop_halfway_for_one_outcome_alone(halts, frame):
    traits = BASICS | {("roams", "c"): ("heads", (0, 1)), ("halts",): halts}
    world = World(VIEW, traits, {"win": ("won", (("some-on", "@", "t"),))}, {}, {})
    state = world.step(world.init("@t#c.\n"), RIGHT)
    assert (world.render(state), world.outcome(state)) == (frame, "won")


def test_pieces_that_set_one_another_off_round_joined_edges_come_to_rest():
    kicks = {("meets", mover, "b"): ("is-kicked",) for mover in (None, "b")}
    kicks |= {("meets", "b", "@"): ("is-kicked",), ("loose", "b"): True, ("wraps",): True}
    world = World(VIEW, BASICS | kicks, {}, {}, {})
    assert world.render(world.step(world.init("@bb\n"), RIGHT)) == "@bb\n"


def test_a_push_round_joined_edges_ends_though_two_parts_of_a_body_share_a_cell():
    traits = BASICS | BOX | {("body", "b"): "b", ("wraps",): True}
    traits |= {("meets", "b", tile): ("is-pushed",) for tile in "b@"}
    pieces = (0, "@", STILL), (1, "b", STILL), (1, "b", STILL)
    _, moment = play(Board(Grid((".", "."), 2), pieces), RIGHT, traits.get)
    assert moment.board.drawn(traits.get) == ("b", "@")


@pytest.mark.parametrize("seed", range(4))
def test_any_mixture_of_traits_plays_on_and_keeps_its_pieces_on_the_grid(seed):
    """The search tries mixtures that no world has."""
    chance, tiles = random.Random(seed), "@bcgstpoDT"
    for _ in range(150):
        traits = BASICS.copy()
        for more, _ in chance.sample(list(STORIES.values()), 8):
            traits |= more
        for pair in itertools.product("@bc", repeat=2):
            traits["meets", *pair] = (chance.choice(["is-pushed", "is-kicked", "yields"]),)
        rows = ("".join(chance.choices(tiles + "@bb....", k=4)) + "\n" for _ in range(3))
        world = World(VIEW, traits, {}, {}, {})
        state = world.init("".join(rows))
        for action in chance.choices(range(4), k=6):
            state = world.step(state, action)
            assert all(0 <= cell < 12 for cell, _, _ in state.moment.board.pieces)


@pytest.mark.parametrize("cycle", ["ab", "abc"])
def test_the_clicks_left_in_a_toggle_puzzle_lead_straight_to_its_goal(cycle):
    traits = {("ground",): "a", ("keypad",): (0, 0, 0, 5, 5, 0), ("click", None): "plus"}
    traits |= {("flips", None, old): new for old, new in itertools.pairwise(cycle + "a")}
    world = World(VIEW, traits, {"win": ("won", (("shows", "a", 25),))}, {}, {})
    state = world.init("aaaaa\n" * 5)
    for action in random.Random(0).sample(range(25), 12):
        state = world.step(state, action)
    distance = partial(Hints(world, {}, 25).distance, aim="won")
    for _ in range(distance(state)):
        state = min((world.step(state, action) for action in range(25)), key=distance)
        if state.outcome == "won":
            break
    assert state.outcome == "won"
