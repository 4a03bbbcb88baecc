"""Each trait of the pieces family: what it does, that it reads, and that the search finds it."""

import itertools
import random
from functools import partial

import pytest

from minutebook.daemon.plugins.grid.runtime.perception import View
from minutebook.daemon.plugins.pieces.examples import Examples
from minutebook.daemon.plugins.pieces.fitting import Fitter
from minutebook.daemon.plugins.pieces.runtime.hints import Hints
from minutebook.daemon.plugins.pieces.runtime.world import World
from minutebook.daemon.plugins.pieces.traits import words
from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from minutebook.memory.rulebook.inducer.family import InductionTask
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
STORIES = {
    "push": (BOX, "@b.. > .@b. > ..@b > ..@b"),
    "no chain": (BOX, "@bb. > @bb."),
    "chain": (BOX | {("meets", "b", "b"): ("is-pushed",)}, "@bb. > .@bb"),
    "body": (BOX | {("body", "b"): "b"}, "@b./.b. > .@b/..b"),
    "pit": (BOX | {("meets", "b", "o"): ("swallows",)}, "@bo > .@o"),
    "take": ({("loose", "b"): True, ("meets", None, "b"): ("is-taken",)}, "@b. > .@. > ..@"),
    "look": (BOX | {("look", "b", "t"): "B"}, "@bt. > .@B. > ..@b"),
    "dig": ({("leaves", "@", "t"): "."}, "@t. > .@. > ..@"),
    "slide": ({("slides", "@"): True}, "@..# > ..@#"),
    "pushed slide": (BOX | {("slides", "b"): True}, "@b... > .@..b"),
    "fall": ({("falls", "@"): "fully"}, "@./#./#. > ../#./#@"),
    "drop": ({("loose", "b"): True, ("falls", "b"): "stepwise"}, "b@/../.. w .@/b./.. w .@/../b."),
    "against": ({("steered", "T"): "against"}, "@...T > .@.T."),
    "button": ({("click", None): "plus", ("flips", None, "D"): "."}, "@pD/#D# c @p./#.#"),
}
"""Frames, with "/" between rows, and the actions between them."""
ACTIONS = {">": RIGHT, "w": WAIT, "c": CLICK}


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
        assert world.render(state) == frame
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
    examples = Examples(InductionTask(Brief(Rulebook(), evidence, ())), VIEW)
    start = BASICS | dict(list(traits.items())[:-1])
    assert not Fitter(examples, 2_000).fit(start, (), warm=False).errors


@pytest.mark.parametrize("seed", range(4))
def test_any_mixture_of_traits_plays_on_and_keeps_its_pieces_on_the_grid(seed):
    """The search tries mixtures that no world has."""
    chance, tiles = random.Random(seed), "@bctpoDT"
    for _ in range(150):
        traits = BASICS.copy()
        for more, _ in chance.sample(list(STORIES.values()), 8):
            traits |= more
        for pair in itertools.product("@bc", repeat=2):
            traits["meets", *pair] = (chance.choice(["is-pushed", "is-taken", "yields"]),)
        rows = ("".join(chance.choices(tiles + "@bb....", k=4)) + "\n" for _ in range(3))
        world = World(VIEW, traits, {}, {}, {})
        state = world.init("".join(rows))
        for action in chance.choices(range(4), k=6):
            state = world.step(state, action)
            assert all(0 <= cell < 12 for cell, _ in state.turn.board.pieces)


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
