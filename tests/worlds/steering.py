"""Learning to control in one process: it learns as the evidence doubles, behind the gate."""

from dataclasses import dataclass, field

from minutebook.memory.rulebook.checking import replay_gate
from minutebook.memory.rulebook.checking.contest import Contest
from minutebook.memory.rulebook.checking.trial import Trial
from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from minutebook.memory.rulebook.inducer import Inducer
from minutebook.memory.rulebook.leniency import Leniency
from minutebook.memory.rulebook.proposer import Brief, Rulebook
from minutebook.memory.rulebook.sandboxed.policy import Policy
from minutebook.memory.rulebook.sandboxed.tracking import Tracker


@dataclass
class Pilot:
    rulebook: Rulebook = field(default_factory=Rulebook)
    episodes: list = field(default_factory=list)
    verdicts: list = field(default_factory=list)

    def learn(self, env, seed, actions):
        policy, taken, due = Policy(), 0, 16
        while taken < actions:
            start = before = env.reset(seed)
            policy.begin(start, list(env.actions), seed, True)
            steps, over = [], False
            while not over and taken < actions:
                action = policy.decide(actions - taken)["action"]
                step = env.step(action)
                policy.observe(action, step.observation, step.outcome)
                taken, over = taken + 1, step.over
                steps.append(Transition(taken, before, action, step.observation, step.outcome))
                before = step.observation
                if taken in (due, actions) or step.outcome == "won":
                    due = 2 * taken
                    self.revise(env, (*self.episodes, Episode(0, start, tuple(steps))))
                    policy.load(self.rulebook.executable)
            self.episodes.append(Episode(0, start, tuple(steps)))
            seed += 1
        return self

    def revise(self, env, episodes):
        evidence = Evidence(env.actions, episodes, Leniency(tolerances=env.declared.tolerances))
        old = self.rulebook.executable
        incumbent = hold(old, evidence)
        brief = Brief(self.rulebook, evidence, tuple(incumbent.misses))
        reflection = Inducer().reflect(brief)
        if reflection.choice == "keep":
            return
        source = Inducer().compile(reflection.rules, brief)
        contest = Contest(seen=2**62).add(evidence, incumbent, hold(source, evidence))
        sizes = {"candidate_size": len(source), "incumbent_size": len(old or "")}
        self.verdicts.append(replay_gate.judge(contest, **sizes))
        if self.verdicts[-1].passed:
            self.rulebook = Rulebook(reflection.rules, source)

    def play(self, env, seed, actions=None):
        """Play one episode frozen, and return each step's reward."""
        policy, rewards, limit = Policy(), [], actions or env.horizon
        policy.load(self.rulebook.executable)
        start = env.reset(seed)
        policy.begin(start, list(env.actions), seed, False)
        while len(rewards) < limit:
            action = policy.decide(limit - len(rewards))["action"]
            step = env.step(action)
            policy.observe(action, step.observation, step.outcome)
            rewards.append(step.reward)
            if step.over:
                break
        return rewards


def hold(source, evidence):
    trial = Trial(evidence.leniency)
    for episode in evidence.episodes:
        tracker = Tracker(source, episode.start, ())
        for step in episode.transitions:
            trial.mark(step, tracker.predict(step.action))
            tracker.observe(step.action, step.after, step.outcome)
    return trial
