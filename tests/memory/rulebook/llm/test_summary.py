import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from minutebook.memory.rulebook.leniency import Leniency
from minutebook.memory.rulebook.llm.summary import HistorySummary
from minutebook.memory.rulebook.proposer import Brief, FailedDraft, Miss, Rulebook
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from("ab"), inner)
        | st.builds(lambda a, b, n: [[a] * n, [b] * n] * 2, inner, inner, st.integers(3, 11))
    ),
    max_leaves=8,
)


def episode(frames, position=0, outcome="playing", action=0):
    transitions = [
        Transition(position + n, frames[n - 1], action, frames[n], "playing")
        for n in range(1, len(frames) - 1)
    ]
    last = Transition(position + len(frames) - 1, frames[-2], action, frames[-1], outcome)
    return Episode(position, frames[0], (*transitions, last))


def history(*episodes, misses=(), attempts=()):
    return HistorySummary(Brief(Rulebook(), Evidence((0, 1), episodes), misses, attempts))


def text(d):
    sections = [d.opening, *d.sample, *d.misses, *d.draft_misses, *d.feedback, *d.latest, d.present]
    return "\n\n".join([*sections, d.actions, d.shape, d.legend])


def board(i, j, side=64):
    grid = [[0] * side for _ in range(side)]
    grid[i][j] = 12
    return {"grid": grid, "held": None}


def test_a_move_in_a_large_grid_is_a_diff_with_its_surroundings():
    shown = history(episode([board(30, 9), board(30, 10)]))
    assert shown.sample[0].splitlines() == [
        "#1: action 0, outcome playing, step 1 of its episode",
        'changed obs["grid"][30][9]: 12 -> 0',
        'changed obs["grid"][30][10]: 0 -> 12',
        'unchanged: obs["held"] = null',
        'obs["grid"][i][j] (64 by 64) before, after',
        "      j    111      111",
        "      j 789012   789012",
        "i=28-29 000000   000000",
        "   i=30 00c000   000c00",
        "i=31-32 000000   000000",
    ]


def test_when_nothing_moves_the_view_stays_where_something_last_did():
    shown = history(episode([board(50, 50), board(50, 51), board(50, 51)]))
    assert "nothing changed" in shown.sample[1]
    assert "i=50 000c00" in shown.sample[1]


def test_many_like_changes_are_one_line():
    shown = history(episode([[[0] * 20] * 20, [[0] * 20] * 10 + [[1] * 20] * 10]))
    assert "changed 200 cells within obs[10..19][0..19]: 0 -> 1" in shown.sample[0]


def test_distant_changes_are_drawn_apart_and_a_miss_shows_what_was_predicted():
    after = board(5, 6)
    after["grid"][63][60] = 3
    played = episode([board(5, 5), after])
    (miss,) = history(played, misses=(Miss(played.transitions[0], board(5, 6), "playing"),)).misses
    assert "before, after, predicted" in miss
    assert "i=63 00000   00300   00000" in miss
    assert "i=5 00c000   000c00   000c00" in miss
    assert len(miss) < 700


def test_a_large_grid_is_listed_as_pieces_and_the_latest_steps_are_all_told():
    frames = [board(5, 5 + n % 2) for n in range(2000)]
    for i, j in [(20, 20), (20, 21), (30, 20), (30, 21)]:
        frames[0]["grid"][i][j] = 4
    shown = history(episode(frames))
    opening = history(Episode(0, frames[0], ())).present
    assert "A new episode has begun" in opening
    assert "4: solid 1x2 at [20][20..21] [30][20..21]" in opening
    assert shown.latest[-2:] == [
        '#1998, step 1998: 0: obs["grid"][5][5..6]',
        '#1999, step 1999: 0: obs["grid"][5][5..6]',
    ]
    assert len(text(shown)) < 10_000


def test_repeats_are_dropped_and_the_rare_is_kept():
    pacing = episode([board(3, 3 + n % 2, side=8) for n in range(500)])
    rare = episode([board(3, 3, side=8), board(3, 3, side=8) | {"held": "x"}], position=900)
    shown = history(pacing, rare)
    assert len(shown.sample) <= 3
    assert 'changed obs["held"]: null -> "x"' in shown.sample[-1]


def test_sources_hold_both_ends_of_what_is_shown_and_not_the_rest():
    shown = history(episode([board(3, 3 + n % 2, side=8) for n in range(500)], position=100))
    positions = {int(n) for n in re.findall(r"#(\d+)(?:: action|, step)", text(shown))}
    assert positions
    assert set(shown.sources) == positions | {n - 1 for n in positions}


@pytest.mark.parametrize("kind", ["noise", "wide", "text"])
def test_any_history_fits_the_budget_with_its_wins_and_losses(kind):
    rng = random.Random(0)
    frame = {
        "noise": lambda: [[rng.randrange(200) for _ in range(70)] for _ in range(70)],
        "wide": lambda: {f"field{n}": rng.random() for n in range(300)},
        "text": lambda: {"page": rng.randbytes(20_000).hex()},
    }[kind]
    outcomes = ["playing"] * 8 + ["lost", "won"]
    episodes = [episode([frame() for _ in range(4)], 10 * n, o) for n, o in enumerate(outcomes)]
    misses = tuple(Miss(t, frame(), "lost") for e in episodes[:8] for t in e.transitions)
    attempts = (FailedDraft("no " * 9000, Rulebook(), misses),) * 20
    shown = text(history(*episodes, misses=misses, attempts=attempts))
    assert len(shown) < 64_000
    assert "outcome won" in shown
    assert "outcome lost" in shown


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(JSON, min_size=2, max_size=4), JSON | st.just(UNKNOWN))
def test_any_json_can_be_shown(frames, predicted):
    played = episode(frames)
    shown = history(played, misses=(Miss(played.transitions[-1], predicted, "won"),))
    assert "MISS" in shown.misses[0]
    assert text(shown).isascii()


def test_actions_are_counted_by_name_and_what_is_excused_is_told():
    sales = [{"name": "sell", "count": count} for count in (1, 2)]
    episodes = tuple(episode([5, 5 - n], 10 * n, action=sale) for n, sale in enumerate(sales))
    evidence = Evidence((sales[0],), episodes, Leniency(("clock",), {"price": 0.5}))
    shown = HistorySummary(Brief(Rulebook(), evidence, ()))
    assert shown.actions.endswith("tried 2 times, 1 with a visible change")
    assert shown.excused == "clock: ignored\nprice: may be off by 0.5"
