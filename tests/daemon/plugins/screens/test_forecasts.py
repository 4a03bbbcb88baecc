"""Each model of what a move does, on steps that it has not seen."""

from minutebook.daemon.plugins.screens.sandboxed.forecasts.obstacles import Obstacles
from minutebook.daemon.plugins.screens.sandboxed.forecasts.precedents import Precedents
from minutebook.daemon.plugins.screens.sandboxed.forecasts.rewrites import Rewrites
from minutebook.daemon.plugins.screens.sandboxed.forecasts.stamps import Stamps
from minutebook.daemon.plugins.screens.sandboxed.knowledge import Knowledge
from minutebook.daemon.plugins.screens.sandboxed.scenes import Move, Scene
from tests.worlds.sketches import sketch

KEY = Move("key")


def scene(*rows):
    return Scene(sketch(*rows))


def test_a_precedent_is_followed_as_its_patches_shift_until_one_has_no_room():
    def tanks(poured):
        return scene(f"5{'1' * (4 - poured):.<6}5....5{'2' * (1 + poured):.<6}5")

    precedents = Precedents()
    precedents.learn(tanks(0), KEY, tanks(1), fresh=False)
    assert precedents.exact(tanks(1), KEY) is None
    assert precedents.shifted(tanks(1), KEY)[0] == tanks(2).screen
    assert precedents.shifted(tanks(4), KEY) is None


def test_a_stamp_overwrites_anything_but_only_in_the_same_setting():
    stamps = Stamps()
    stamps.learn(scene("1.00"), scene("1.11"), fresh=True)
    assert stamps.forecast(scene("1.23")) == sketch("1.11")
    assert stamps.forecast(scene("2.00")) is None


def test_an_obstacle_is_sought_where_the_move_works_until_that_is_refuted():
    obstacles, spent = Obstacles(), scene("0.3")
    obstacles.learn(scene("1.3"), spent)
    obstacles.learn(spent, spent)
    assert [obstacles.stop(scene(row)) for row in ("0.4", "1.4")] == [True, False]
    obstacles.learn(scene("0.4"), scene("1.4"))
    obstacles.learn(spent, spent)
    assert [obstacles.stop(scene(row)) for row in ("0.3", "0.5")] == [True, False]


def test_a_rewrite_is_not_bound_to_an_odd_first_step():
    def walker(at):
        """It starts on a mat, which its first step uncovers."""
        return scene("".join("1" if x == at else "2" if x == 1 else "." for x in range(12)))

    rewrites = Rewrites()
    for at in range(1, 7):
        rewrites.learn(walker(at), KEY, walker(at + 1), fresh=True)
    assert rewrites.contact(walker(8), KEY) == frozenset()


def test_steps_that_only_ran_a_gauge_down_are_unlearned_once_it_is_found():
    def seen(spent):
        screen = sketch(*["." * 16] * 15, "2" * spent + "1" * (16 - spent))
        return {"frame": [list(row) for row in screen.rows()], "level": 1}

    steps = [(KEY.name, seen(spent), "playing") for spent in (1, 2, 3)]
    knowledge = Knowledge().extended([(seen(0), steps)])
    assert (len(knowledge.graph.visited), knowledge.statistics.effective) == (1, set())
