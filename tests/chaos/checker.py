"""Holds the logs against the journal and against themselves. Each property yields its breaches."""

from collections import Counter, defaultdict
from itertools import pairwise

from minutebook.daemon.service.decisions import reruns
from minutebook.daemon.service.decisions.reruns import RerunOptions
from minutebook.daemon.service.integrity import proofs, rebuilding
from minutebook.events.types import Event, acting, control, handling, learning
from minutebook.events.types.housekeeping import JobFailed
from minutebook.projections import decisions
from minutebook.workers import jobs

_ENDINGS = (learning.AdoptionMade, learning.ProposalRejected)
_ORDERS = (
    control.RollbackMade,
    control.LearningResumed,
    control.EpochOpened,
    learning.AdoptionMade,
)
_GATES = {"executable": [{"replay", "fidelity"}], "note": [{"rerun"}, {"operator"}]}
"""By the kind of item: the sets of gates, of which an adoption needs one."""


class History:
    """One agent's log, and what the journal says of that agent."""

    def __init__(self, session, journal, name):
        self.session, self.journal, self.name = session, journal, name
        with session.reading(name) as memory:
            self.at = {record.position: record for record in memory.log.scan(Event)}
            self.leaves = {s.envelope.position: s.leaf_hash.hex() for s in memory.log.stored()}
            self.unfinished = jobs.states(memory.connection, memory.agent.id)
        self._effects = defaultdict(list)
        for record in self.at.values():
            self._effects[record.cause].append(record)

    def of(self, *types):
        return [record for record in self.at.values() if isinstance(record.event, types)]

    def effects(self, record, *types):
        return [r for r in self._effects[record.position] if isinstance(r.event, types)]

    def told(self, kind):
        return self.journal.entries(kind, agent=self.name)

    def payments(self, ticket):
        return len(self.journal.entries("paid", ticket=ticket))

    def actions(self):
        """Each decision of the built-in policy, as (seed, step, action)."""
        for seen in self.of(acting.EpisodeStarted):
            seed, step = seen.event.seed, 0
            while seen and (made := self.effects(seen, acting.DecisionMade)):
                yield seed, step, made[0].event.action
                seen = next(iter(self.effects(made[0], acting.ObservationMade)), None)
                step += 1


def nothing_lost(history):
    yield from (f"{problem}" for problem in proofs.verify(history.session, history.name).problems)
    for read in history.told("read"):
        if history.leaves.get(read["position"]) != read["leaf"]:
            yield f"event {read['position']} is not as it was once read"
    reasons = {record.event.reason for record in history.of(*_ORDERS)}
    yield from (
        f"{o['reason']} is gone" for o in history.told("ordered") if o["reason"] not in reasons
    )
    acted = Counter((a["seed"], a["step"], a["action"]) for a in history.told("acted"))
    for action in acted - Counter(history.actions()):
        yield f"the action (seed, step, action) = {action} has no decision"
    yield from _lost_at_the_desk(history)


def _lost_at_the_desk(history):
    opened = {decisions.decision_id(r.position): r for r in history.of(handling.DecisionOpened)}
    for told in history.told("decided"):
        record = opened.get(told["id"])
        endings = history.effects(record, handling.DecisionClosed) if record else []
        if not endings or (record.event.key, endings[-1].event.result) != (
            told["key"],
            told["result"],
        ):
            yield f"decision {told['id']} is not on record as it was answered"
        if told["result"]["action"] == "refund" and not history.payments(told["key"]):
            yield f"decision {told['id']} is a refund, and nothing was paid"
    for told in history.told("scored"):
        record = opened.get(told["id"])
        given = history.effects(record, handling.FeedbackGiven) if record else []
        if told["score"] not in [feedback.event.score for feedback in given]:
            yield f"the feedback on {told['id']} is gone"


def nothing_doubled(history):
    keys = [record.event.key for record in history.of(handling.DecisionOpened)]
    reasons = [record.event.reason for record in history.of(*_ORDERS) if record.event.reason]
    for name, count in Counter([*filter(None, keys), *reasons]).items():
        if count > 1 or history.payments(name) > 1:
            yield f"{name} is on record {count} times, and paid {history.payments(name)} times"
    at_most_one = [
        ((acting.EpisodeStarted, acting.ObservationMade), (acting.DecisionMade,)),
        ((acting.DecisionMade,), (acting.ObservationMade,)),
        ((acting.CounterexampleFound,), (learning.ReflectionMade, learning.ReflectionFailed)),
        ((learning.ReflectionMade,), (learning.CompileAttempted,)),
        ((learning.ProposalMade,), _ENDINGS),
        ((handling.DecisionOpened,), (handling.FeedbackGiven,)),
    ]
    for causes, effects in at_most_one:
        for cause in history.of(*causes):
            if len(found := history.effects(cause, *effects)) > 1:
                yield f"event {cause.position} led to {len(found)} of {found[0].event.type_name}"
    made = history.of(learning.VersionMade)
    if [record.event.version for record in made] != list(range(1, len(made) + 1)):
        yield "the versions are not numbered one by one"
    yield from _two_drivers(history)


def _two_drivers(history):
    played = acting.EpisodeStarted, acting.DecisionMade, acting.ObservationMade
    run_of = {}
    for record in history.of(acting.RunStarted, *played):
        run_of[record.position] = run_of.get(record.cause, record.position)
    for (_, earlier), (position, later) in pairwise(run_of.items()):
        if later < earlier:
            yield f"run {later} wrote event {position} after run {earlier} had started"


def adoptions_have_verdicts(history):
    for adoption in history.of(learning.AdoptionMade):
        proposal = history.at[adoption.cause]
        given = history.effects(proposal, learning.VerdictGiven)
        earlier = {r.position: r.event for r in given if r.position < adoption.position}
        cited = [earlier.get(position) for position in adoption.event.verdicts]
        if not cited or None in cited or not all(verdict.passed for verdict in earlier.values()):
            yield f"adoption {adoption.position} has a verdict that is missing, or against it"
            continue
        passed = {verdict.gate for verdict in cited}
        for kind in {change.kind for change in proposal.event.changes} & _GATES.keys():
            if not any(needed <= passed for needed in _GATES[kind]):
                yield f"adoption {adoption.position} has passed only {sorted(passed)}"


def no_adoption_across_a_rollback(history):
    undone = [record.event.version for record in history.of(control.UndoMade)]
    for adoption in history.of(learning.AdoptionMade):
        base, version = history.at[adoption.cause].event.base, adoption.event.version
        if crossed := [between for between in undone if base < between < version]:
            yield f"version {version} was based on {base}, before the rollback at {crossed[0]}"


def jobs_ended(history):
    yield from (f"{count} jobs are still {state}" for state, count in history.unfinished.items())
    for proposal in history.of(learning.ProposalMade):
        if not history.effects(proposal, *_ENDINGS, learning.ProposalDeferred, JobFailed):
            yield f"nothing came of proposal {proposal.position}"
    for reflection in history.of(learning.ReflectionMade):
        followers = learning.CompileAttempted, learning.ProposalMade, JobFailed
        if reflection.event.choice != "keep" and not history.effects(reflection, *followers):
            yield f"nothing came of reflection {reflection.position}"


def projections_equal_a_rebuild(history):
    report = rebuilding.rebuild(history.session, history.name, check=True)
    yield from (f"{rows} rows of {table} differ" for table, rows in report.differences.items())


def decisions_replay(history):
    options = RerunOptions(load_handlers=True)
    report = reruns.replay(history.session, history.name, None, options)
    if report.identical != len(history.of(acting.Decision)):
        yield f"{report.identical} of {len(history.of(acting.Decision))} decisions are identical"
        yield from (f"{one.id}: {one.detail}" for one in report.details)


PROPERTIES = (
    nothing_lost,
    nothing_doubled,
    adoptions_have_verdicts,
    no_adoption_across_a_rollback,
    jobs_ended,
    projections_equal_a_rebuild,
    decisions_replay,
)


def check(histories):
    """The breaches, by the name of the property. Those that hold are left out."""
    found = {
        holds.__name__: [f"{one.name}: {breach}" for one in histories for breach in holds(one)]
        for holds in PROPERTIES
    }
    return {name: breaches for name, breaches in found.items() if breaches}
