"""The replay gate, on executables that really run in the sandbox."""

from contextlib import contextmanager
from itertools import count

import pytest

from minutebook.memory.rulebook.checking import contradictions, replay_gate, trial
from minutebook.memory.rulebook.checking.contest import Contest
from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from tests.support.corridor import GOAL, LEFT, RIGHT, SOURCE, source_with

NO_WALL = SOURCE.replace("max(at - 1, 0)", "at - 1")
NO_GOAL = SOURCE.replace("at == 4", "False")
SAYS_NOTHING = SOURCE.replace('{"at": at}', '"<unknown>"')
SYNC = '\ndef sync(at, observation):\n    return observation["at"]\n'
TOUR = (0, 0, 1, 2, 1, 2, 3, 4)


def walked(*paths):
    """Evidence from lists of cells. Staying put, or going down, is a step to the left."""
    positions = count(1)

    def step(before, after):
        action, outcome = RIGHT if after > before else LEFT, "won" if after == GOAL else "playing"
        return Transition(next(positions), {"at": before}, action, {"at": after}, outcome)

    episodes = (Episode(next(positions), {"at": p[0]}, tuple(map(step, p, p[1:]))) for p in paths)
    return Evidence((LEFT, RIGHT), tuple(episodes))


@pytest.fixture
def gate(installation):
    def judge(candidate, policy="exact", *, incumbent=None, paths=(TOUR,), seen=999):
        contest = Contest(seen, policy)
        return replay_gate.judge(
            contest.run(installation.sandbox, incumbent, candidate, lambda: [walked(*paths)]),
            candidate_size=replay_gate.size(candidate),
            incumbent_size=replay_gate.size(incumbent or ""),
        )

    return judge


def test_exact_passes_what_reproduces_every_transition(gate):
    verdict = gate(SOURCE)
    assert verdict.passed
    assert (verdict.figures["right"], verdict.figures["coverage"]) == (7, 1)


def test_exact_refuses_one_miss_and_quotes_it(gate):
    verdict = gate(NO_WALL)
    assert (verdict.passed, verdict.sources) == (False, (2,))
    assert "1 of 7 transitions. At position 2, after action 0, at was 0, not -1" in verdict.reason


def test_a_wrong_goal_is_a_miss(gate):
    assert 'the outcome was "won", not "playing"' in gate(NO_GOAL).reason


@pytest.mark.parametrize(
    ("incumbent", "candidate", "passed", "reason"),
    [
        (None, NO_WALL, False, "It breaks 1 of 7"),
        (NO_WALL.replace("at == 4", "False"), NO_WALL, True, "it fixes 1 and breaks none"),
        (NO_GOAL, NO_WALL, False, "It breaks 1 of 7"),
        (NO_WALL, SAYS_NOTHING, False, "It breaks 6 of 7"),
        (None, SAYS_NOTHING, False, "It fixes nothing"),
        (NO_WALL, NO_WALL, False, "It fixes nothing"),
        (NO_WALL + "# A remark that adds nothing.", NO_WALL, True, "it fixes 0"),
    ],
    ids=["false", "fixes", "trades", "retreats", "silent", "same", "simpler"],
)
def test_regression_asks_for_a_gain_and_no_loss(gate, incumbent, candidate, passed, reason):
    verdict = gate(candidate, "regression", incumbent=incumbent)
    assert (verdict.passed, reason in verdict.reason) == (passed, True), verdict


def test_exact_does_not_ask_for_what_the_proposer_could_not_see(gate):
    paths = (1, 2), (0, 0)
    assert gate(NO_WALL, paths=paths, seen=2).passed
    assert not gate(NO_WALL, paths=paths, seen=4).passed


def test_exact_excuses_what_no_executable_could_reproduce(gate):
    assert gate(SOURCE, paths=[(1, 2), (1, 3)]).passed


def test_two_results_after_different_histories_may_be_hidden_state(gate):
    paths = (1, 2), (0, 1, 3)
    assert "does not reproduce 1 of 3" in gate(SOURCE, paths=paths).reason
    evidence = walked(*paths)
    assert "positions 2 and 5" in contradictions.verdict(contradictions.ambiguous(evidence)).reason


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (source_with("1 / 0"), "ZeroDivisionError at line 5"),
        (SOURCE.replace("def outcome", "def result"), "does not define outcome"),
        (SOURCE.replace('{"at": at}', "{at}"), "set"),
        (source_with("raise SystemExit"), "SystemExit"),
    ],
    ids=["raises", "incomplete", "not-json", "exits"],
)
def test_code_that_fails_is_refused_with_the_cause(gate, source, cause):
    verdict = gate(source, "regression")
    assert not verdict.passed
    assert verdict.reason.startswith("The code failed")
    assert cause in verdict.reason


class Eavesdropper:
    """A sandbox that notes each call to the real one, with its reply."""

    def __init__(self, sandbox):
        self._sandbox, self.calls = sandbox, []

    @contextmanager
    def start(self, *arguments):
        with self._sandbox.start(*arguments) as self._process:
            yield self

    def call(self, function, *arguments):
        self.calls.append((arguments, self._process.call(function, *arguments)))
        return self.calls[-1][1]


@pytest.mark.parametrize(
    "source",
    [SOURCE, SOURCE + SYNC, source_with("return 0"), source_with("1 / 0")],
    ids=["right", "syncs", "wrong", "raises"],
)
def test_an_observation_enters_the_sandbox_only_after_its_prediction_has_left(installation, source):
    sandbox = Eavesdropper(installation.sandbox)
    held = trial.run_trial(sandbox, source, walked(range(1001, 1007)))
    predicted = 0
    for arguments, predictions in sandbox.calls[1:]:
        assert not [n for n in range(1002 + predicted, 1007) if str(n) in repr(arguments)]
        predicted += len(predictions) if source == SOURCE else 1  # A miss voids the batch's rest.
    assert predicted == len(held.matches) == 5


def test_a_verdict_covers_every_batch(installation):
    batches = [walked((0, 0)), walked((1, 2, 3)), walked((3, 4))]
    contest = Contest(seen=999).run(installation.sandbox, NO_GOAL, NO_WALL, lambda: batches)
    verdict = replay_gate.judge_edit(contest, candidate_size=1)
    assert not verdict.passed
    assert [verdict.figures[name] for name in ("transitions", "fixes", "breaks")] == [4, 1, 1]


JUMPS = source_with("return 3")


@pytest.mark.parametrize("policy", ["exact", "regression"])
@pytest.mark.parametrize(("other", "passed"), [((1, 3), True), ((2, 3), False)])
def test_a_contradiction_in_another_batch_excuses_a_fault(installation, policy, other, passed):
    batches = [walked((1, 2)), walked(other)]
    contest = Contest(999, policy).run(installation.sandbox, SOURCE, JUMPS, lambda: batches)
    assert replay_gate.judge_edit(contest, candidate_size=1).passed == passed
