"""Long logs of an agent that walks an 8 by 8 grid, and knows its rules."""

from contextlib import contextmanager
from functools import partial

from minutebook.events.types import acting
from minutebook.memory.rulebook import observations, programs
from minutebook.projections import code
from minutebook.projections.rulebook import rulebooks
from tests.benchmarks.support.bulk_log import bulk_log
from tests.benchmarks.support.lab import ACTOR
from tests.benchmarks.support.samples import EXECUTABLE, Field, walk
from tests.support.lessons import Pupil

AGENT, WORLD = "walker", "py:tests.benchmarks.support.samples:Field"
RULES = {"moving": "The walker, 9, moves one cell the way that the action says, if that holds 0."}
_EVENTS_PER_EPISODE, _EPISODES_PER_RUN = 3 * Field.horizon + 2, 100


def sizes(lab):
    return lab.sized(100_000, _EVENTS_PER_EPISODE), lab.sized(1_000_000, 2 * _EVENTS_PER_EPISODE)


@contextmanager
def log_of(lab, size):
    """Yield the URL of a database that holds about so many events. It is free to change."""
    with lab.kept(f"played_{size}", partial(_fill, lab, size)) as url, lab.copy_of(url) as copy:
        yield copy


def _fill(lab, size, url):
    with lab.session(url) as session:
        pupil = Pupil(session, session.store.find_or_create(AGENT, ACTOR))
        pupil.believes(EXECUTABLE, RULES)
        with pupil.writing() as tx:
            policy, edition = code.store(tx, programs.policy()), rulebooks.at(tx, 1)
        with bulk_log(session.store, AGENT) as log:
            # The seeds count down, so that logs of any length end with the same episodes.
            for number, seed in enumerate(range(size // _EVENTS_PER_EPISODE, 0, -1)):
                if number % _EPISODES_PER_RUN == 0:
                    run = log.append(acting.RunStarted(code=policy, learning=True, history=()))
                _play(log, run, seed, edition)


def _play(log, run, seed, edition):
    steps, names = walk(seed).transitions, tuple(RULES)
    opening = acting.EpisodeStarted(seed=seed, actions=Field.actions, observation=steps[0].before)
    seen = episode = log.append(opening, run)
    decided = partial(acting.DecisionMade, version=1, used=[edition.executable.position])
    observed = partial(acting.ObservationMade, episode=episode, version=1, match="right", reward=0)
    for taken, step in enumerate(steps):
        why = {"mode": "random", "reason": "No win and nothing untried is within reach."}
        decision = log.append(decided(budget=len(steps) - taken, action=step.action, **why), seen)
        patch = observations.patch(step.before, step.after)
        log.append(acting.PredictionMade(patch=patch, outcome=step.outcome, rules=names), decision)
        result = {"action": step.action, "observation": step.after, "outcome": step.outcome}
        seen = log.append(observed(tested=[rule.key for rule in edition.rules], **result), decision)
    ending = acting.EpisodeEnded(won=False, reward=0, actions=len(steps), mispredictions=0)
    log.append(ending, episode)
