"""The learning loop in one process, with no database and no sandbox."""

import math
from dataclasses import dataclass, field
from functools import lru_cache

from minutebook.daemon.environments import open_environment
from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from minutebook.memory.rulebook.inducer import Inducer
from minutebook.memory.rulebook.proposer import Brief, Miss, Rulebook
from minutebook.memory.rulebook.sandboxed import executable
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN
from minutebook.memory.rulebook.sandboxed.policy import Policy

HORIZON = 500
"""For worlds that have none of their own."""

load = lru_cache(maxsize=4)(executable.load)


def agrees(predicted, observed):
    if predicted in (observed, UNKNOWN):
        return True
    if isinstance(predicted, dict) and isinstance(observed, dict):
        return all(agrees(predicted.get(key), part) for key, part in observed.items())
    if isinstance(predicted, list) and isinstance(observed, list):
        return len(predicted) == len(observed) and all(map(agrees, predicted, observed))
    return False


def grade(prediction, transition):
    if prediction["outcome"] != transition.outcome:
        return "wrong"
    if prediction["observation"] == transition.after:
        return "right"
    return "unknown" if agrees(prediction["observation"], transition.after) else "wrong"


def replay(source, evidence):
    """Return the prediction for each transition."""
    if source is None:
        return [{"observation": UNKNOWN, "outcome": "playing"} for _ in evidence.transitions()]
    module, predictions = load(source), []
    for episode in evidence.episodes:
        state = module.init(episode.start)
        for transition in episode.transitions:
            state, prediction = executable.predict(module, state, transition.action)
            missed = grade(prediction, transition) != "right"
            state = executable.follow(module, state, transition.after, missed=missed)
            predictions.append(prediction)
    return predictions


def told(episode):
    steps = [[t.action, t.after, t.outcome] for t in episode.transitions]
    return {"start": episode.start, "steps": steps}


def contradicted(transitions):
    results = {}
    for t in transitions:
        results.setdefault(repr((t.before, t.action)), set()).add(repr((t.after, t.outcome)))
    return [len(results[repr((t.before, t.action))]) > 1 for t in transitions]


def is_improvement(transitions, old, new):
    """The regression policy: something is fixed, and nothing is broken."""
    rank = {"wrong": 0, "unknown": 1, "right": 2}
    gains = [
        rank[grade(b, t)] - rank[grade(a, t)] for t, a, b in zip(transitions, old, new, strict=True)
    ]
    if min(gains) >= 0:
        return max(gains) > 0
    exempt = contradicted(transitions)
    return max(gains) > 0 and all(g >= 0 or free for g, free in zip(gains, exempt, strict=True))


@dataclass
class LocalAgent:
    spec: str
    rulebook: Rulebook = field(default_factory=Rulebook)
    books: list = field(default_factory=list)
    """Every rulebook that was adopted."""
    episodes: list = field(default_factory=list)
    actions: int = 0
    first_win: int | None = None
    cycles: int = 0
    fruitless: int = 0
    misses_to_skip: int = 0
    member: int = 1
    clock: int = 0
    """How many actions were taken before a fork."""
    inherited: tuple = ()
    """The rules that were in force when this epoch began."""

    def fork(self, spec, *, epoch):
        """Go on to another world, with the evidence so far or in a new epoch."""
        if epoch:
            return LocalAgent(spec, self.rulebook, inherited=self.rulebook.rules)
        return LocalAgent(spec, self.rulebook, episodes=list(self.episodes), clock=self.now)

    @property
    def now(self):
        return self.clock + self.actions

    def learn(self, seed, actions, *, wins=math.inf):
        """Play until the actions run out, or so many episodes have been won."""
        env, policy = open_environment(self.spec), Policy()
        policy.load(self.rulebook.executable)
        policy.remember(list(map(told, self.episodes)))
        while self.actions < actions and wins:
            start = before = env.reset(seed)
            policy.begin(start, list(env.actions), seed, True)
            steps, horizon = [], env.horizon or HORIZON
            while len(steps) < horizon and self.actions < actions:
                decision = policy.decide(horizon - len(steps))
                step = env.step(decision["action"])
                self.actions += 1
                policy.observe(decision["action"], step.observation, step.outcome)
                steps.append(
                    Transition(self.now, before, decision["action"], step.observation, step.outcome)
                )
                before = step.observation
                if step.outcome == "won":
                    self.first_win = self.first_win or self.actions
                if grade(decision["prediction"], steps[-1]) != "right":
                    episodes = (*self.episodes, Episode(0, start, tuple(steps)))
                    self.revise(Evidence(env.actions, episodes))
                    policy.load(self.rulebook.executable)
                if step.over:
                    break
            self.episodes.append(Episode(0, start, tuple(steps)))
            policy.remember([told(self.episodes[-1])])
            seed, wins = seed + 1, wins - (step.outcome == "won")
        return self

    def play(self, seeds, spec=None):
        """Play frozen. Return the length of each episode that was won, and None for the others."""
        env, policy = open_environment(spec or self.spec), Policy()
        policy.load(self.rulebook.executable)
        lengths = []
        for seed in seeds:
            policy.begin(env.reset(seed), list(env.actions), seed, False)
            horizon = env.horizon or HORIZON
            for taken in range(horizon):
                action = policy.decide(horizon - taken)["action"]
                step = env.step(action)
                policy.observe(action, step.observation, step.outcome)
                if step.over:
                    break
            lengths.append(taken + 1 if step.outcome == "won" else None)
        return lengths

    def revise(self, evidence):
        if self.misses_to_skip:
            self.misses_to_skip -= 1
            return
        self.cycles += 1
        transitions = list(evidence.transitions())
        old = replay(self.rulebook.executable, evidence)
        misses = tuple(
            Miss(t, p["observation"], p["outcome"])
            for t, p in zip(transitions, old, strict=True)
            if grade(p, t) != "right"
        )
        if not misses:
            return
        inherited = frozenset(rule.name for rule in self.rulebook.rules if rule in self.inherited)
        brief = Brief(self.rulebook, evidence, misses, member=self.member, inherited=inherited)
        reflection = Inducer().reflect(brief)
        source = Inducer().compile(reflection.rules, brief)
        if reflection.choice != "keep" and is_improvement(
            transitions, old, replay(source, evidence)
        ):
            self.rulebook, self.fruitless = Rulebook(reflection.rules, source), 0
            self.books.append(self.rulebook)
        else:
            self.misses_to_skip = 2**self.fruitless - 1
            self.fruitless += 1
